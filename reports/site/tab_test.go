//go:build lab

package site_test

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/proto"
	"github.com/google/go-cmp/cmp"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func startBrowser(t *testing.T) *rod.Browser {
	t.Helper()
	program, err := exec.LookPath("chromium")
	must(t, err)
	chromium := launcher.New().Bin(program).Leakless(false).NoSandbox(os.Geteuid() == 0)
	chromium.Set("hide-scrollbars").Set("disable-gpu").Set("disable-quic").Set("no-first-run").
		Set("disable-background-networking").Set("disable-component-update").Set("disable-sync").
		Set("disable-back-forward-cache") // or going back would test nothing
	address, err := chromium.Launch()
	must(t, err)
	t.Cleanup(func() {
		chromium.Kill()
		chromium.Cleanup()
	})
	ctx, cancel := context.WithTimeout(t.Context(), 15*time.Minute)
	t.Cleanup(cancel)
	browser := rod.New().Context(ctx).ControlURL(address).NoDefaultDevice()
	must(t, browser.Connect())
	must(t, proto.BrowserGrantPermissions{Permissions: []proto.BrowserPermissionType{
		proto.BrowserPermissionTypeClipboardReadWrite, proto.BrowserPermissionTypeClipboardSanitizedWrite,
	}}.Call(browser))
	return browser
}

// tab is a page of the site.
type tab struct {
	*rod.Page
	t    *testing.T
	base string
}

// openBrokenTab is openTab for a site that is meant to be broken.
func openBrokenTab(t *testing.T, browser *rod.Browser, base string) tab {
	t.Helper()
	page := browser.MustPage()
	t.Cleanup(func() { _ = page.Close() }) // the browser is killed in any case
	must(t, proto.EmulationSetFocusEmulationEnabled{Enabled: true}.Call(page))
	return tab{page.Timeout(4 * time.Minute).WithPanic(func(err any) { t.Fatal(err) }), t, base}
}

// openTab fails the test on any console message, dialog or request that leaves the site.
func openTab(t *testing.T, browser *rod.Browser, base string) tab {
	t.Helper()
	p := openBrokenTab(t, browser, base)
	watching, stop := p.WithCancel()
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
	return p
}

// leave does something that opens another page, and waits for that.
func (p tab) leave(act func()) {
	loaded := p.WaitNavigation(proto.PageLifecycleEventNameLoad)
	act()
	loaded()
}

func (p tab) visit(path string) { p.leave(func() { p.MustNavigate(p.base + path) }) }

func (p tab) follow(selector string) { p.leave(func() { p.MustElement(selector).MustClick() }) }

func (p tab) list(script string, args ...any) (values []string) {
	must(p.t, p.MustEval(script, args...).Unmarshal(&values))
	return values
}

// shown returns the first line of each visible element.
func (p tab) shown(selector string) []string {
	return p.list(`s => [...document.querySelectorAll(s)].filter(e => e.checkVisibility()).map(e => e.innerText.split("\n")[0].trim())`, selector)
}

// texts returns the whole text of each element.
func (p tab) texts(selector string) []string {
	return p.list(`s => [...document.querySelectorAll(s)].map(e => e.textContent)`, selector)
}

func (p tab) filter(text string) {
	p.MustElement(".filter input").MustSelectAllText().MustType(input.Backspace).MustInput(text)
}

// search uses only the keyboard, and returns the headings of the results.
func (p tab) search(query string) []string {
	p.leave(func() {
		p.MustElement("[role=search] input").MustSelectAllText().MustInput(query).MustType(input.Enter)
	})
	p.MustElementR("#status", `^\d+ results? for`)
	return p.shown("#results h3")
}

// tabTo presses Tab until an element that matches has the focus.
func (p tab) tabTo(selector string) {
	for range 40 {
		p.Keyboard.MustType(input.Tab)
		if p.MustEval(`s => document.activeElement.matches(s)`, selector).Bool() {
			return
		}
	}
	p.t.Fatalf("Tab does not lead to %s", selector)
}

// takeClipboard returns what is on the clipboard, and overwrites it.
func (p tab) takeClipboard() string {
	return p.MustEval(`async () => {
		const text = await navigator.clipboard.readText();
		await navigator.clipboard.writeText("taken");
		return text;
	}`).Str()
}
