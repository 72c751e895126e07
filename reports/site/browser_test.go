//go:build lab

package site_test

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"
	"sigs.k8s.io/yaml"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports"
	"unmoor.dev/unmoor/reports/internal/sample"
	"unmoor.dev/unmoor/reports/site"
	"unmoor.dev/unmoor/spec"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of each page, at two widths and in both themes")

const desktopWidth, phoneWidth = 1200, 390

// fixture is the sample fleet, and its site as a folder.
type fixture struct {
	browser                         *rod.Browser
	dir                             string
	held, blocked, waiting, deleted record.Removal
	findings                        []record.Finding
}

func pageOf(r record.Removal) string { return site.RemovalPage(r.ID).HTML() }

func TestTheSiteInABrowser(t *testing.T) {
	u := sample.WithHostile(sample.Update(time.Now()))
	remote := gittest.NewBare(t)
	pushReports(t, remote, "", u)
	pushReports(t, remote, "second", u)
	f := fixture{startBrowser(t), gitHubPages(t, remote), u.Removals[0], u.Removals[1], u.Removals[2], u.Removals[3], u.Projects[0].Findings}
	base := serve(t, pagesHandler(f.dir))

	for name, check := range map[string]func(tab){
		"tokens are copied by keyboard":         f.checkCopying,
		"history counts what open ones freed":   f.checkHistory,
		"drift's advice can be committed":       f.checkAdvice,
		"search finds whatever is on record":    f.checkSearch,
		"the fleet page lists kept data":        f.checkKeptData,
		"a removal is filtered by kind":         f.checkRemovalFilter,
		"it says when a removal is due":         f.checkDue,
		"a filter is still there on going back": f.checkGoingBack,
		"the graph opens on what is blocked":    f.checkGraph,
		"it reads without JavaScript":           f.checkWithoutScript,
	} {
		t.Run(name, func(t *testing.T) { check(openTab(t, f.browser, base)) })
	}
	t.Run("search warns of an index that does not come", f.checkBrokenIndexes)
	t.Run("every page warns once the job has gone quiet", f.checkQuiet)
	t.Run("one of a thing is singular", f.checkSingular)

	second := filepath.Join(gitLabPages(t, remote), "fleets", site.FileName("second/east"))
	for name, at := range map[string]struct{ base, dir string }{
		"as GitHub Pages has it":               {base, f.dir},
		"as GitLab Pages has a second fleet's": {serve(t, pagesHandler(filepath.Join(second, "../.."))) + "fleets/" + filepath.Base(second) + "/", second},
		"from a folder":                        {"file://" + f.dir + "/", f.dir},
	} {
		t.Run("every page works "+name, func(t *testing.T) {
			p := openTab(t, f.browser, at.base)
			checkEveryPage(p, at.dir, 5+len(u.Removals))
			same(t, []string{"prod.example deleted"}, p.search(f.deleted.Resources[8].Addresses[0]))
			p.follow("#results a")
			p.filter("10.0.32.13")
			same(t, []string{"port-nodes-1"}, p.shown("#resources tbody th"))
		})
	}
	if *screenshots != "" {
		t.Run("screenshots", f.photograph)
	}
}

func (f fixture) checkCopying(p tab) {
	copyByButton := func() string {
		p.tabTo("button.copy")
		p.Keyboard.MustType(input.Enter)
		p.MustElementR("button.copy:focus", "Copied")
		return p.takeClipboard()
	}
	token := f.held.Holds[0].Token
	p.visit(pageOf(f.held))
	p.tabTo("pre")
	p.KeyActions().Press(input.ControlLeft).Type(input.KeyC).MustDo()
	same(p.t, "unmoor approve "+token, strings.TrimSpace(p.takeClipboard()))
	same(p.t, "unmoor approve "+token, copyByButton())
	same(p.t, "spec:\n  approve:\n    - "+token+"\n", copyByButton())

	p.visit("drift.html?filter=shop")
	same(p.t, "unmoor approve "+f.findings[0].Token, copyByButton())

	// As over plain HTTP.
	p.MustEval(`() => Object.defineProperty(navigator, "clipboard", {value: undefined, configurable: true}) && null`)
	p.tabTo("button.copy")
	p.Keyboard.MustType(input.Enter)
	p.MustElementR("button.copy:focus", "Copied")
	p.MustEval(`() => delete navigator.clipboard`)
	same(p.t, "spec:\n  drift:\n    ignore:\n      - "+f.findings[0].Token, strings.TrimSpace(p.takeClipboard()))
}

func (f fixture) checkHistory(p tab) {
	p.visit("history.html")
	// Three each: the deleted one, the blocked one, and the two hostile ones, of which one is open.
	same(p.t, []string{"12", "addresses"}, strings.Fields(p.texts(".tiles li")[3])[:2])
}

func (f fixture) checkSingular(t *testing.T) {
	r := f.blocked
	r.Resources = []record.Entry{r.Resources[8]}
	p := openTab(t, f.browser, "file://"+published(t, record.Update{Time: time.Now(), Removals: []record.Removal{r}})+"/")
	p.visit("history.html")
	same(t, []string{"1", "address"}, strings.Fields(p.texts(".tiles li")[3])[:2])
	same(t, []string{"0 removals closed and 1 resource deleted, 1 of them by removals that are still open."}, p.shown(".lede"))
}

func (f fixture) checkAdvice(p tab) {
	p.visit("drift.html")
	for _, d := range reports.GroupFindings(f.findings) {
		blocks := p.texts("#" + d.Parts[0].Token + " pre")
		var fleet spec.Fleet
		must(p.t, yaml.UnmarshalStrict([]byte(blocks[len(blocks)-1]), &fleet))
		same(p.t, d.Tokens(), fleet.Spec.Drift.Ignore)
		commands := slices.DeleteFunc(blocks, func(block string) bool { return !strings.HasPrefix(block, "unmoor approve ") })
		same(p.t, map[record.FindingType]int{record.Leftover: 1, record.Undeclared: 2, record.Missing: 0}[d.Type], len(commands))
	}
	same(p.t, []string{"4 open findings"}, p.shown("h2"))
}

func (f fixture) checkSearch(p tab) {
	address := f.deleted.Resources[8]
	p.visit("index.html")
	for query, want := range map[string][]string{
		" " + strings.ToUpper(f.deleted.Resources[20].ID[:8]): {"prod.example deleted"},
		address.Addresses[0] + "/32":                          {"prod.example deleted"},
		f.deleted.PossibleLeftovers[0].Token:                  {"prod.example deleted"},
		f.deleted.ID:                                          {"prod.example deleted"},
		"build-runner-2":                                      {"ci-runners.example blocked"},
		sample.StrangerID:                                     {"ci-runners.example blocked"},
		f.held.Holds[0].Token:                                 {"payments.example held"},
		f.findings[0].Token:                                   {"kube_service_kubernetes_shop_web leftover"},
		"shop/web":                                            {"kube_service_kubernetes_shop_web leftover"},
		"192.0.2.1":                                           {},
	} {
		same(p.t, want, p.search(query))
	}
	same(p.t, 4, len(p.search("<img src=x onerror=alert(1)>")))
	same(p.t, []string{}, p.shown("main img, [role=alert]"))
	p.search(address.Addresses[0])
	same(p.t, []string{fmt.Sprintf("floating-ip %s, %s: deleted", address.Name, address.ID)}, p.shown("#results li"))
	same(p.t, []string{"analytics.example declared"}, p.search("analytics"))
	p.follow("#results a")
	same(p.t, []string{"analytics.example"}, p.shown("#clusters tbody th"))
}

func (f fixture) checkBrokenIndexes(t *testing.T) {
	for name, answer := range map[string]http.HandlerFunc{
		"a login page": func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprint(w, "<!doctype html><title>Sign in</title>")
		},
		"no answer": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		t.Run(name, func(t *testing.T) {
			p := openBrokenTab(t, f.browser, serve(t, func(w http.ResponseWriter, r *http.Request) {
				if strings.HasSuffix(r.URL.Path, "search/"+site.Shard(f.deleted.ID)+".js") {
					answer(w, r)
				} else {
					pagesHandler(f.dir)(w, r)
				}
			}))
			p.MustNavigate(p.base + "search.html?q=" + f.deleted.ID)
			p.MustElementR("#status", "could not be finished")
			same(t, []string{"Part of the index did not load"}, p.shown("[role=alert]"))
		})
	}
}

func (f fixture) checkRemovalFilter(p tab) {
	p.visit(pageOf(f.deleted))
	balancers := []string{"api.prod.example", "ingress.prod.example", "registry.prod.example"}
	p.filter("Load balancers")
	same(p.t, balancers, p.shown("#resources tbody th"))
	p.filter("pvc-postgres")
	same(p.t, []string{"Kept data", "shop/postgres-0"}, p.shown("#resources :is(h3, tbody th)"))
	p.filter("")
	p.MustElement("select[name=kind]").MustSelect(string(inventory.LoadBalancer))
	same(p.t, balancers, p.shown("#resources tbody th"))
}

func (f fixture) checkKeptData(p tab) {
	p.visit("index.html")
	same(p.t, []string{"Possible leftovers", "allow-monitoring", "Kept data", "shop/postgres-0"}, p.shown(".left :is(h2, tbody th)"))
	row := p.MustElements(".left tbody tr").Last().MustText()
	for _, want := range []string{"200 GB", "(90 days ago)", "Left by prod.example", "unmoor approve " + f.deleted.KeptData[0].Token} {
		if !strings.Contains(row, want) {
			p.t.Errorf("no %q in %q", want, row)
		}
	}
}

func (f fixture) checkDue(p tab) {
	p.visit(pageOf(f.held))
	if facts := p.MustElement(".facts").MustText(); !strings.Contains(facts, "Once its hold is lifted\nand not before "+reports.When(f.held.Due)) {
		p.t.Errorf("a held removal's facts are:\n%s", facts)
	}
	p.visit(pageOf(f.waiting))
	same(p.t, "unmoor approve "+f.waiting.NowToken, p.texts("pre")[0])
	p.search(f.waiting.NowToken)
	if card := p.shown("#results .meta")[0]; !strings.HasSuffix(card, "Due "+reports.When(f.waiting.Due)) {
		p.t.Errorf("a waiting removal's card says %q", card)
	}
}

func (f fixture) checkQuiet(t *testing.T) {
	for age, want := range map[time.Duration][]string{24 * time.Hour: {}, 27 * time.Hour: {"The job has gone quiet"}} {
		// The pages of the removal and of the history are from a pass long before.
		old := sample.Deleted("old", 0, time.Now().AddDate(0, -1, 0))
		dir := published(t, record.Update{Time: old.Finished, Removals: []record.Removal{old}}, record.Update{Time: time.Now().Add(-age)})
		p := openTab(t, f.browser, "file://"+dir+"/")
		for _, page := range []string{pageOf(old), "history/1.html", "drift.html", "search.html", "index.html"} {
			p.visit(page)
			same(t, want, p.shown("[role=alert]"))
		}
		same(t, []string{fmt.Sprintf("(%.0f hours ago)", age.Hours())}, p.shown(".lede .age"))
	}
}

func (f fixture) checkGoingBack(p tab) {
	p.visit("index.html")
	p.filter("EDGE kops")
	same(p.t, []string{"edge-1.example", "edge-2.example", "2 of 8 shown"}, append(p.shown("#clusters tbody th"), p.shown("#clusters output")...))
	p.filter("")
	p.MustElement("select[name=label]").MustSelect("team=shop")
	same(p.t, []string{"payments.example", "prod.example-2"}, p.shown("#clusters tbody th"))
	p.MustElement("select[name=label]").MustSelect("Any label")
	p.filter("example")
	p.MustElement("select[name=state]").MustSelect("waiting")
	p.follow("#clusters tr:not([hidden]) a")
	same(p.t, []string{"staging.example waiting"}, p.shown("h1"))
	p.leave(func() { p.MustNavigateBack() })
	same(p.t, []string{"staging.example"}, p.shown("#clusters tbody th"))
	same(p.t, []string{"example", "waiting"}, p.list(`() => [...document.querySelectorAll("[name=filter], [name=state]")].map(e => e.value)`))
}

func (f fixture) checkGraph(p tab) {
	// Boxes that wait for nothing fill the first row, so that the blocked one is at its far end.
	r := f.blocked
	r.Resources = slices.Clone(r.Resources)
	for i, e := range r.Resources {
		switch {
		case e.Kind == inventory.KeyPair:
			r.Resources[i].Outcome = record.OutcomeBlocked
		case e.Outcome == record.OutcomeBlocked:
			r.Resources[i].Outcome = record.OutcomeDeleted
		}
	}
	alone := openTab(p.t, f.browser, "file://"+published(p.t, record.Update{Time: time.Now(), Removals: []record.Removal{r}})+"/")
	for _, p := range []tab{p, alone} {
		p.MustSetViewport(phoneWidth, 800, 1, true)
		p.visit(pageOf(f.blocked))
		same(p.t, []string{"scrolls", "whole"}, slices.Compact(p.list(`() => {
			const frame = document.querySelector(".scroll"), view = frame.getBoundingClientRect();
			return [frame.scrollWidth > frame.clientWidth ? "scrolls" : "fits", ...[...frame.querySelectorAll(".warn")]
				.map(box => box.getBoundingClientRect()).map(box => box.left >= view.left && box.right <= view.right ? "whole" : "cut off")];
		}`)))
	}
}

func (f fixture) checkWithoutScript(p tab) {
	must(p.t, proto.EmulationSetScriptExecutionDisabled{Value: true}.Call(p))
	p.visit("")
	same(p.t, []int{8, 0, 1}, []int{len(p.shown("#clusters tbody tr")), len(p.shown(".filter, .copy")), len(p.shown("noscript"))})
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
			document.querySelector("h1 + *").getBoundingClientRect().top < document.querySelector("h1").getBoundingClientRect().bottom + 4 && "has no room under its title",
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

func (f fixture) photograph(t *testing.T) {
	dir := published(t, sample.WithHistory(sample.Update(time.Now()), 24, 6))
	for name, path := range map[string]string{
		"fleet": "index.html", "history": "history.html", "drift": "drift.html", "search": "search.html?q=10.0.32.18",
		"deleted": pageOf(f.deleted), "held": pageOf(f.held), "blocked": pageOf(f.blocked),
	} {
		t.Run(name, func(t *testing.T) {
			p := openTab(t, f.browser, "file://"+dir+"/")
			for _, width := range []int{desktopWidth, phoneWidth} {
				p.MustSetViewport(width, 800, 1, width == phoneWidth)
				p.visit(path)
				height := min(2600, p.MustEval(`() => document.documentElement.scrollHeight`).Int())
				p.MustSetViewport(width, height, 1, width == phoneWidth)
				for _, theme := range []string{"light", "dark"} {
					must(t, proto.EmulationSetEmulatedMedia{Features: []*proto.EmulationMediaFeature{{Name: "prefers-color-scheme", Value: theme}}}.Call(p))
					p.MustScreenshot(filepath.Join(*screenshots, fmt.Sprintf("%s-%d-%s.png", name, width, theme)))
				}
			}
		})
	}
}
