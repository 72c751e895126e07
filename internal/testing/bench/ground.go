package main

import (
	"context"
	"sync"

	"github.com/gophercloud/gophercloud/v2"
	"sigs.k8s.io/yaml"

	"unmoor.dev/unmoor/internal/testing/lab"
	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/internal/testing/stage"
)

// latencies answers as slowly as a real cloud, but has no pending states to wait out.
var latencies = cloud.Timing{Instant: true, Read: cloud.Realistic.Read, Write: cloud.Realistic.Write}

// simulator is a simulated cloud that later runs are pointed at. It starts with the timing for staging.
type simulator struct {
	*cloud.Cloud
	rig *rig
}

func (r *rig) simulate() simulator {
	c := cloud.New(cloud.Options{Timing: cloud.Instant})
	r.check(c.Start())
	r.Cleanup(c.Close)
	r.requests = func() (asked []request) {
		defer c.ResetRequests()
		for _, logged := range c.Requests() {
			if logged.Service != cloud.Keystone {
				asked = append(asked, request{logged.Time, string(logged.Service), logged.Method, logged.Path, logged.Status})
			}
		}
		return asked
	}
	return simulator{c, r}
}

// project adds a project, whose entry in clouds.yaml has that name.
func (s simulator) project(name string) *stage.Project {
	p := s.AddProject(name)
	auth := gophercloud.AuthOptions{IdentityEndpoint: s.AuthURL(), Username: p.User, Password: p.Password, DomainName: "Default", TenantID: p.ID}
	project, err := stage.Connect(context.Background(), auth, s.Transport())
	s.rig.check(err)
	return project
}

// open ends the staging.
func (s simulator) open(timing cloud.Timing) {
	s.Settle()
	s.SetTiming(timing)
	s.rig.provide("OS_CLIENT_CONFIG_FILE", s.CloudsYAML())
}

var openLab = sync.OnceValues(func() (*lab.OpenStack, error) { return lab.OpenOpenStack(context.Background()) })

func (r *rig) openStack() *lab.OpenStack {
	openStack, err := openLab()
	r.check(err)
	return openStack
}

// labProject points later runs at a new project on the lab, whose entry in clouds.yaml has that name.
func (r *rig) labProject(name string) *stage.Project {
	account, err := r.openStack().NewAccount(context.Background(), "bench")
	r.check(err)
	r.account = account
	project, err := stage.Connect(context.Background(), account.Auth(), nil)
	r.check(err)
	text, err := yaml.Marshal(map[string]map[string]map[string]map[string]string{"clouds": {name: {"auth": {
		"auth_url": account.AuthURL, "username": account.User, "password": account.Password,
		"user_domain_name": "Default", "project_id": account.ProjectID,
	}}}})
	r.check(err)
	r.provide("OS_CLIENT_CONFIG_FILE", text)
	told := map[string]int{}
	r.requests = func() (asked []request) {
		for _, agent := range []string{"unmoor", "baseline", "kops"} {
			all, err := r.openStack().Requests(account, agent)
			r.check(err)
			for _, logged := range all[told[agent]:] {
				asked = append(asked, request{logged.Time, logged.Service, logged.Method, logged.Path, logged.Status})
			}
			told[agent] = len(all)
		}
		return asked
	}
	return project
}
