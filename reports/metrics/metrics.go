// Package metrics shows a running job to Prometheus and to Kubernetes's probes.
package metrics

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
)

var (
	// No cluster is ever cancelled: only a removal is.
	states       = slices.DeleteFunc(record.States(), func(s record.State) bool { return s == record.Cancelled })
	findingTypes = []record.FindingType{record.Leftover, record.Undeclared, record.Missing, record.StaleMember, record.Expiring, record.Expired}
)

const lastSuccessName = "unmoor_last_success_timestamp_seconds"

// Monitor counts passes and requests. It is safe for concurrent use.
type Monitor struct {
	// registry has unmoor's own metrics, and process those of Go and the process.
	registry, process *prometheus.Registry
	removals          openRemovals
	ready             atomic.Bool

	lastSuccess                   prometheus.Gauge
	clusters, findings            *prometheus.GaugeVec
	deletions, failures, requests *prometheus.CounterVec
	latency                       *prometheus.HistogramVec
}

// New returns a Monitor that has seen nothing.
func New() *Monitor {
	m := &Monitor{registry: prometheus.NewRegistry(), process: prometheus.NewRegistry()}
	m.registry.MustRegister(&m.removals)
	m.process.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(m.registry)
	m.lastSuccess = with.NewGauge(prometheus.GaugeOpts{
		Name: lastSuccessName, Help: "When the last pass ended that read Git, saw every declared cluster and pushed its report.",
	})
	m.clusters = with.NewGaugeVec(prometheus.GaugeOpts{Name: "unmoor_clusters", Help: "Clusters in the last report, by state."}, []string{"state"})
	m.findings = with.NewGaugeVec(prometheus.GaugeOpts{Name: "unmoor_findings", Help: "Open findings, by type."}, []string{"type"})
	m.deletions = with.NewCounterVec(prometheus.CounterOpts{Name: "unmoor_deletions_total", Help: "Deletes that unmoor made, by kind. What a cascade took is not counted."}, []string{"kind"})
	m.failures = with.NewCounterVec(prometheus.CounterOpts{Name: "unmoor_deletion_failures_total", Help: "Steps that a pass left failed, by kind."}, []string{"kind"})
	m.requests = with.NewCounterVec(prometheus.CounterOpts{Name: "unmoor_api_requests_total", Help: "Requests to clouds and hubs. Code 0 is no answer."}, []string{"service", "method", "code"})
	m.latency = with.NewHistogramVec(prometheus.HistogramOpts{Name: "unmoor_api_request_duration_seconds", Help: "How long they took."}, []string{"service"})
	return m
}

// Request is an inventory.RequestObserver.
func (m *Monitor) Request(service, method string, status int, took time.Duration) {
	m.requests.WithLabelValues(service, method, strconv.Itoa(status)).Inc()
	m.latency.WithLabelValues(service).Observe(took.Seconds())
}

// Pass takes the report of a pass that began at that time. Complete is false if it ended in an error.
func (m *Monitor) Pass(report *record.Report, began time.Time, complete bool) {
	m.ready.Store(true)
	if complete && len(report.Problems) == 0 {
		m.lastSuccess.SetToCurrentTime()
	}
	m.removals.set(report.Removals())
	byState, byType := map[record.State]float64{}, map[record.FindingType]float64{}
	for _, cluster := range report.Clusters {
		byState[cluster.State]++
	}
	for _, finding := range report.Findings {
		byType[finding.Type]++
	}
	for _, state := range states {
		m.clusters.WithLabelValues(string(state)).Set(byState[state])
	}
	for _, findingType := range findingTypes {
		m.findings.WithLabelValues(string(findingType)).Set(byType[findingType])
	}
	for _, removal := range report.Removals() {
		for _, step := range removal.Steps {
			switch {
			case step.Started.Before(began):
			case step.Error != "":
				m.failures.WithLabelValues(string(step.Kind)).Inc()
			case step.Verb == inventory.Delete:
				m.deletions.WithLabelValues(string(step.Kind)).Inc()
			}
		}
	}
}

// Handler serves /metrics, /healthz, and /readyz, which answers 503 until a pass has made a report.
func (m *Monitor) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(prometheus.Gatherers{m.registry, m.process}, promhttp.HandlerOpts{}))
	ok := func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") }
	mux.HandleFunc("GET /healthz", ok)
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		if !m.ready.Load() {
			http.Error(w, "no pass has made a report yet", http.StatusServiceUnavailable)
			return
		}
		ok(w, r)
	})
	return mux
}
