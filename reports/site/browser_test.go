//go:build lab

package site

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/proto"

	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports/internal/sample"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of each page, at two widths and in both themes")

const desktopWidth, phoneWidth = 1200, 390

func startBrowser(t *testing.T) *rod.Browser {
	t.Helper()
	program, err := exec.LookPath("chromium")
	must(t, err)
	chromium := launcher.New().Bin(program).Leakless(false).NoSandbox(os.Geteuid() == 0)
	chromium.Set("hide-scrollbars").Set("disable-gpu").Set("disable-quic").Set("no-first-run").
		Set("disable-background-networking").Set("disable-component-update").Set("disable-sync")
	address, err := chromium.Launch()
	must(t, err)
	t.Cleanup(func() {
		chromium.Kill()
		chromium.Cleanup()
	})
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	browser := rod.New().Context(ctx).ControlURL(address).NoDefaultDevice()
	must(t, browser.Connect())
	return browser
}

func writeSite(t *testing.T, u record.Update) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range build(t, u) {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(dir, name), content, 0o644))
	}
	return dir
}

// tab is a page of the site. It fails the test on any console message, dialog or request that leaves the site.
type tab struct {
	*rod.Page
	t    *testing.T
	base string
}

func openTab(t *testing.T, browser *rod.Browser, base string) tab {
	t.Helper()
	page := browser.MustPage().WithPanic(func(err any) { t.Fatal(err) })
	watching, stop := page.WithCancel()
	var watcher sync.WaitGroup
	watcher.Go(watching.EachEvent(
		func(e *proto.RuntimeConsoleAPICalled) { t.Errorf("console.%s was called", e.Type) },
		func(e *proto.RuntimeExceptionThrown) {
			t.Errorf("exception: %s", e.ExceptionDetails.Exception.Description)
		},
		func(e *proto.LogEntryAdded) { t.Errorf("console: %s %s", e.Entry.Text, e.Entry.URL) },
		func(e *proto.PageJavascriptDialogOpening) { t.Errorf("a dialog opened: %s", e.Message) },
		func(e *proto.NetworkRequestWillBeSent) {
			if !strings.HasPrefix(e.Request.URL, base) {
				t.Errorf("a request left the site: %s", e.Request.URL)
			}
		},
	))
	t.Cleanup(func() {
		stop()
		watcher.Wait()
	})
	return tab{page, t, base}
}

func (p tab) visit(path string) { p.MustNavigate(p.base + path).MustWaitLoad() }

func (p tab) list(script string, args ...any) (values []string) {
	must(p.t, p.MustEval(script, args...).Unmarshal(&values))
	return values
}

// shown returns the first line of each visible element.
func (p tab) shown(selector string) []string {
	return p.list(`s => [...document.querySelectorAll(s)].filter(e => e.checkVisibility()).map(e => e.innerText.split("\n")[0])`, selector)
}

// search uses only the keyboard, and returns the titles of the results.
func (p tab) search(query string) []string {
	loaded := p.WaitNavigation(proto.PageLifecycleEventNameLoad)
	p.MustElement("[role=search] input").MustSelectAllText().MustInput(query).MustType(input.Enter)
	loaded()
	p.MustElementR("#status", "results? for")
	return p.shown("#results h3")
}

func TestTheSiteInABrowser(t *testing.T) {
	browser := startBrowser(t)
	u := withHostile(sample.Update(time.Now()))
	dir := writeSite(t, u)
	server := httptest.NewServer(http.StripPrefix("/team/fleet", http.FileServer(http.Dir(dir))))
	defer server.Close()

	for name, base := range map[string]string{"under a sub-path": server.URL + "/team/fleet/", "from a folder": "file://" + dir + "/"} {
		t.Run(name, func(t *testing.T) {
			p := openTab(t, browser, base)
			checkFilters(p, u.Removals[3])
			checkSearch(p, u.Removals[3])
			checkEveryPage(p, dir, 5+len(u.Removals))
		})
	}

	t.Run("warns once the job has gone quiet", func(t *testing.T) {
		for age, want := range map[time.Duration][]string{24 * time.Hour: {}, 27 * time.Hour: {"The job has gone quiet"}} {
			p := openTab(t, browser, "file://"+writeSite(t, record.Update{Time: time.Now().Add(-age)})+"/")
			p.visit("index.html")
			same(t, want, p.shown("[role=alert]"))
			same(t, []string{fmt.Sprintf("(%.0f hours ago)", age.Hours())}, p.shown(".lede .age"))
		}
	})

	t.Run("reads without JavaScript", func(t *testing.T) {
		p := openTab(t, browser, server.URL+"/team/fleet/")
		must(t, proto.EmulationSetScriptExecutionDisabled{Value: true}.Call(p))
		loaded := p.WaitNavigation(proto.PageLifecycleEventNameLoad)
		p.MustNavigate(p.base + "index.html")
		loaded()
		same(t, []int{8, 0, 1}, []int{len(p.shown("#clusters tbody tr")), len(p.shown(".filter")), len(p.shown("noscript"))})
	})

	if *screenshots != "" {
		t.Run("screenshots", func(t *testing.T) { photograph(t, browser) })
	}
}

func checkFilters(p tab, deleted record.Removal) {
	p.visit("index.html")
	p.MustElement("#clusters input").MustInput("EDGE kops")
	same(p.t, []string{"edge-1.example", "edge-2.example"}, p.shown("#clusters tbody th"))
	same(p.t, []string{"2 of 8 shown"}, p.shown("#clusters output"))
	p.MustElement("#clusters input").MustSelectAllText().MustType(input.Backspace)
	p.MustElement("#clusters select").MustSelect("waiting")
	same(p.t, []string{"staging.example"}, p.shown("#clusters tbody th"))

	p.visit(RemovalPath(deleted.ID) + ".html")
	p.MustElement("#resources input").MustInput("10.0.32.13")
	same(p.t, []string{"port-nodes-1"}, p.shown("#resources tbody th"))
}

func checkSearch(p tab, deleted record.Removal) {
	address := deleted.Resources[8].Addresses[0]
	same(p.t, []string{"prod.example"}, p.search(address))
	same(p.t, []string{fmt.Sprintf("floating-ip %s, %s: deleted", address, deleted.Resources[8].ID)}, p.shown("#results li"))
	same(p.t, []string{"prod.example"}, p.search(" "+strings.ToUpper(deleted.Resources[20].ID[:8])))
	loaded := p.WaitNavigation(proto.PageLifecycleEventNameLoad)
	p.MustElement("#results a").MustClick()
	loaded()
	same(p.t, []string{"prod.example deleted"}, p.shown("h1"))
	same(p.t, []string{"Open findings"}, p.search("198.51.100.23"))
	same(p.t, []string{}, p.search("192.0.2.1"))
	same(p.t, 3, len(p.search("<img src=x onerror=alert(1)>")))
	same(p.t, []string{}, p.shown("main img"))
}

// checkEveryPage follows every link from the front page, at a phone's width.
func checkEveryPage(p tab, dir string, pages int) {
	p.MustSetViewport(phoneWidth, 800, 1, false)
	seen, hostile := map[string]bool{"index.html": true}, 0
	for queue := []string{"index.html"}; len(queue) > 0; queue = queue[1:] {
		p.visit(queue[0])
		for _, fault := range p.list(`() => [
			document.documentElement.scrollWidth > document.documentElement.clientWidth && "is wider than the screen",
			getComputedStyle(document.body).margin !== "0px" && "has no style",
			document.querySelector("main img, main script, [onerror]") && "has markup from a name",
			...[...document.querySelectorAll('a[href^="#"]')].map(a => !document.querySelector(a.hash) && "lacks " + a.hash),
		].filter(Boolean)`) {
			p.t.Errorf("%s %s", queue[0], fault)
		}
		if strings.Contains(p.MustElement("main").MustText(), "<img src=x onerror=alert(1)></script>") {
			hostile++
		}
		for _, link := range p.list(`() => [...document.querySelectorAll("a, form")].map(e => (e.href ?? e.action).split("#")[0])`) {
			target, inside := strings.CutPrefix(link, p.base)
			if _, err := os.Stat(filepath.Join(dir, target)); inside && err != nil || !inside && !strings.HasPrefix(link, "https://forge.example/") {
				p.t.Errorf("%s links to %s", queue[0], link)
			}
			if inside && strings.HasSuffix(target, ".html") && !seen[target] {
				seen[target], queue = true, append(queue, target)
			}
		}
	}
	same(p.t, []int{pages, 6}, []int{len(seen), hostile})
}

func photograph(t *testing.T, browser *rod.Browser) {
	u := withHistory(sample.Update(time.Now()), 24, 6)
	p := openTab(t, browser, "file://"+writeSite(t, u)+"/")
	for name, path := range map[string]string{
		"fleet": "index.html", "history": "history.html", "drift": "drift.html", "search": "search.html?q=10.0.32.18",
		"deleted": RemovalPath(u.Removals[3].ID) + ".html", "held": RemovalPath(u.Removals[0].ID) + ".html", "blocked": RemovalPath(u.Removals[1].ID) + ".html",
	} {
		for _, width := range []int{desktopWidth, phoneWidth} {
			p.MustSetViewport(width, 800, 1, width == phoneWidth)
			p.visit(path)
			height := min(2200, p.MustEval(`() => document.documentElement.scrollHeight`).Int())
			p.MustSetViewport(width, height, 1, width == phoneWidth)
			for _, theme := range []string{"light", "dark"} {
				must(t, proto.EmulationSetEmulatedMedia{Features: []*proto.EmulationMediaFeature{{Name: "prefers-color-scheme", Value: theme}}}.Call(p))
				p.MustScreenshot(filepath.Join(*screenshots, fmt.Sprintf("%s-%d-%s.png", name, width, theme)))
			}
		}
	}
}
