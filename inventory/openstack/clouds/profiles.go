package clouds

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// vendors are the profiles that the OpenStack SDK has built in, without those of clouds
// that have closed or offer only Keystone v2. Each has the first region of its list, which is its default.
var vendors = map[string]settings{
	"auro":              {"auth_url": "https://api.van2.auro.io:5000/v3", "region_name": "RegionOne"},
	"binero":            {"auth_url": "https://auth.binero.cloud:5000/v3", "region_name": "europe-se-1"},
	"bluebox":           {"region_name": "RegionOne"},
	"catalyst":          {"auth_url": "https://api.cloud.catalyst.net.nz:5000", "region_name": "nz-por-1"},
	"citycloud":         {"auth_url": "https://{region_name}.citycloud.com:5000/v3", "region_name": "Buf1"},
	"conoha":            {"auth_url": "https://identity.{region_name}.conoha.io", "region_name": "sin1"},
	"dreamcompute":      {"auth_url": "https://iad2.dream.io:5000", "region_name": "RegionOne"},
	"elastx":            {"auth_url": "https://ops.elastx.cloud:5000/v3", "region_name": "se-sto"},
	"entercloudsuite":   {"auth_url": "https://api.entercloudsuite.com", "region_name": "it-mil1"},
	"limestonenetworks": {"auth_url": "https://auth.cloud.lstn.net:5000/v3", "region_name": "us-dfw-1"},
	"otc":               {"auth_url": "https://iam.{region_name}.otc.t-systems.com/v3", "region_name": "eu-de"},
	"otc-swiss":         {"auth_url": "https://iam-pub.eu-ch2.sc.otc.t-systems.com/v3", "region_name": "eu-ch2"},
	"ovh":               {"auth_url": "https://auth.cloud.ovh.net"}, // its default region depends on the SDK's version
	"ovh-us":            {"auth_url": "https://auth.cloud.ovh.us", "region_name": "US-EAST-VA-1"},
	"switchcloud":       {"auth_url": "https://identity.compute.cloud.switch.ch/v3", "region_name": "zhw"},
	"switchengines":     {"auth_url": "https://keystone.cloud.switch.ch:5000/v3", "region_name": "LS"},
	"vexxhost":          {"profile": "https://vexxhost.com"},
	"zetta":             {"auth_url": "https://identity.api.zetta.io/v3", "region_name": "no-osl1"},
}

// profile looks in clouds-public.yaml, then among the vendors. A URL is a site that
// publishes its profile. As in the CLI, an unknown name adds nothing.
func (c *Config) profile(ctx context.Context, name string) (layer, error) {
	if name == "" {
		return layer{}, nil
	}
	public, err := c.public()
	if err != nil {
		return layer{}, err
	}
	if _, found := public.entries[name]; found {
		return public.layer(name)
	}
	if site := vendors[name]["profile"]; site != "" {
		name = site
	}
	if !strings.Contains(name, "://") {
		return layer{settings: vendors[name]}, nil
	}
	published, err := fetchProfile(ctx, name)
	if err != nil {
		return layer{}, fmt.Errorf("its profile cannot be fetched (%w); try again, or copy the profile's keys into the entry", err)
	}
	return published, nil
}

func fetchProfile(ctx context.Context, site string) (layer, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, site, nil)
	if err != nil {
		return layer{}, err
	}
	request.URL = &url.URL{Scheme: request.URL.Scheme, Host: request.URL.Host, Path: "/.well-known/openstack/api"}
	response, err := (&http.Client{Timeout: 30 * time.Second}).Do(request)
	if err != nil {
		return layer{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	if err != nil {
		return layer{}, err
	}
	top, err := parse(text)
	if _, found := top["profile"]; err != nil || !found || response.StatusCode != http.StatusOK {
		return layer{}, fmt.Errorf("%s answered %d, with no profile", request.URL, response.StatusCode)
	}
	return readLayer(top["profile"])
}
