package git

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
)

// stateless is version 2 of Git's protocol over HTTP, which go-git lacks. It
// lists only the refs that are asked for, and can leave large files out.
type stateless struct {
	// endpoint is where the server's redirects, if any, have led.
	endpoint transport.Endpoint
	auth     *credentials
	// features are those of the command fetch.
	features []string
}

// smallFile is the size up to which a filtered fetch brings a file unasked.
const smallFile = "4k"

// discover returns nil if the server offers only the classic protocol, or leads to another host.
func discover(ctx context.Context, endpoint transport.Endpoint, auth *credentials) (*stateless, error) {
	ctx, cancel := context.WithTimeout(ctx, greetingTimeout)
	defer cancel()
	s := &stateless{endpoint: endpoint, auth: auth}
	response, err := s.request(ctx, http.MethodGet, "/info/refs?service=git-upload-pack", nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	base, arrived := strings.CutSuffix(response.Request.URL.EscapedPath(), "/info/refs")
	if response.StatusCode/100 == 3 || !arrived {
		return nil, nil
	}
	if err := githttp.NewErr(response); err != nil {
		return nil, err
	}
	s.endpoint.Path = base

	lines := bufio.NewReader(response.Body)
	first, _ := readLine(lines)
	if strings.HasPrefix(first, "# service=") {
		_, _ = readLine(lines)
		first, _ = readLine(lines)
	}
	if first != "version 2" {
		return nil, nil
	}
	return s, eachLine(lines, func(line string) error {
		if features, found := strings.CutPrefix(line, "fetch="); found {
			s.features = strings.Fields(features)
		}
		if line == "object-format=sha256" {
			return errors.New("repositories with SHA-256 are not supported")
		}
		return nil
	})
}

// client follows a redirect only where the credentials may go too.
var client = &http.Client{CheckRedirect: func(next *http.Request, via []*http.Request) error {
	first := via[0]
	if len(via) > 5 || first.Method != http.MethodGet || next.URL.Host != first.URL.Host || next.URL.Scheme != first.URL.Scheme {
		return http.ErrUseLastResponse
	}
	return nil
}}

func (s *stateless) request(ctx context.Context, method, path string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.endpoint.String()+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Git-Protocol", "version=2")
	request.Header.Set("User-Agent", "git/2.0 (unmoor)") // some servers speak Git only to such a name
	if body != nil {
		request.Header.Set("Content-Type", "application/x-git-upload-pack-request")
		request.Header.Set("Accept", "application/x-git-upload-pack-result")
	}
	s.auth.current.Load().SetAuth(request)
	return client.Do(request)
}

func (s *stateless) command(ctx context.Context, name string, arguments []string, read func(*bufio.Reader) error) error {
	var body bytes.Buffer
	lines := pktline.NewEncoder(&body)
	err := lines.EncodeString("command=" + name + "\n")
	body.WriteString("0001")
	for _, argument := range arguments {
		err = errors.Join(err, lines.EncodeString(argument+"\n"))
	}
	if err := errors.Join(err, lines.Flush()); err != nil {
		return err
	}
	response, err := s.request(ctx, http.MethodPost, "/git-upload-pack", body.Bytes())
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if err := githttp.NewErr(response); err != nil {
		return err
	}
	if err := read(bufio.NewReader(response.Body)); err != nil {
		return err
	}
	_, _ = io.Copy(io.Discard, response.Body) // so that the connection is kept
	return nil
}

func (s *stateless) refs(ctx context.Context, prefixes []string) (*refs, error) {
	ctx, cancel := context.WithTimeout(ctx, greetingTimeout)
	defer cancel()
	arguments := []string{"peel", "symrefs"}
	for _, prefix := range prefixes {
		arguments = append(arguments, "ref-prefix "+prefix)
	}
	found := &refs{hashes: map[string]plumbing.Hash{}}
	return found, s.command(ctx, "ls-refs", arguments, func(r *bufio.Reader) error { return eachLine(r, found.add) })
}

// add takes a line of ls-refs.
func (r *refs) add(line string) error {
	fields := strings.Fields(line)
	if len(fields) < 2 || !plumbing.IsHash(fields[0]) {
		return pktline.ErrInvalidPktLen
	}
	name, hash := fields[1], plumbing.NewHash(fields[0])
	r.hashes[name] = hash
	for _, attribute := range fields[2:] {
		switch key, value, _ := strings.Cut(attribute, ":"); {
		case key == "peeled":
			r.hashes[name] = plumbing.NewHash(value)
		case key == "symref-target" && name == "HEAD":
			r.head, r.hashes[value] = value, hash
		}
	}
	return nil
}

func (s *stateless) fetch(ctx context.Context, o order, receive func(pack io.Reader, shallow []plumbing.Hash) error) error {
	arguments := []string{"ofs-delta", "no-progress"}
	add := func(word string, hashes []plumbing.Hash) {
		for _, hash := range hashes {
			arguments = append(arguments, word+" "+hash.String())
		}
	}
	add("want", o.wants)
	add("have", o.haves)
	if slices.Contains(s.features, "shallow") {
		add("shallow", o.shallow)
		if o.depth > 0 {
			arguments = append(arguments, "deepen "+strconv.Itoa(o.depth))
		}
	}
	if o.filtered && slices.Contains(s.features, "filter") {
		arguments = append(arguments, "filter blob:limit="+smallFile)
	}
	return s.command(ctx, "fetch", append(arguments, "done"), func(r *bufio.Reader) error {
		var shallow []plumbing.Hash
		for {
			line, err := readLine(r)
			if err != nil {
				return err
			}
			if hash, found := strings.CutPrefix(line, "shallow "); found {
				shallow = append(shallow, plumbing.NewHash(hash))
			}
			if line == "packfile" {
				return receive(sideband.NewDemuxer(sideband.Sideband64k, r), shallow)
			}
		}
	})
}

// eachLine reads to the end of a section.
func eachLine(r io.Reader, use func(string) error) error {
	for {
		line, err := readLine(r)
		if err != nil || line == "" {
			return err
		}
		if err := use(line); err != nil {
			return err
		}
	}
}

// readLine returns "" for a packet that ends a section. go-git's scanner refuses one kind of those.
func readLine(r io.Reader) (string, error) {
	var head [4]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return "", err
	}
	size, err := strconv.ParseUint(string(head[:]), 16, 16)
	if err != nil {
		return "", pktline.ErrInvalidPktLen
	}
	line := make([]byte, max(int(size)-len(head), 0))
	if _, err := io.ReadFull(r, line); err != nil {
		return "", err
	}
	if message, refused := bytes.CutPrefix(line, []byte("ERR ")); refused {
		return "", fmt.Errorf("the server says: %s", message)
	}
	return strings.TrimSuffix(string(line), "\n"), nil
}
