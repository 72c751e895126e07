package metrics

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"unmoor.dev/unmoor/reconcile/record"
)

var (
	openDesc = prometheus.NewDesc("unmoor_open_removals", "Removals that have not closed: of a cluster, of its nodes or, with no cluster, of findings.", []string{"cluster", "state"}, nil)
	dueDesc  = prometheus.NewDesc("unmoor_removal_due_timestamp_seconds", "When the first of a cluster's waiting removals is due.", []string{"cluster"}, nil)
)

// openRemovals has the series of the last pass. They are replaced all at once: a
// scrape that missed one in between would restart the clock of its alert.
type openRemovals struct {
	series atomic.Pointer[[]prometheus.Metric]
}

func (o *openRemovals) set(removals []record.Removal) {
	type key struct {
		cluster string
		state   record.State
	}
	open, due := map[key]float64{}, map[string]time.Time{}
	for _, r := range removals {
		if !r.State.Closed() {
			open[key{r.Cluster, r.State}]++
		}
		if first, known := due[r.Cluster]; r.State == record.Waiting && !r.Due.IsZero() && (!known || r.Due.Before(first)) {
			due[r.Cluster] = r.Due
		}
	}
	var series []prometheus.Metric
	for k, n := range open {
		series = append(series, prometheus.MustNewConstMetric(openDesc, prometheus.GaugeValue, n, k.cluster, string(k.state)))
	}
	for cluster, at := range due {
		series = append(series, prometheus.MustNewConstMetric(dueDesc, prometheus.GaugeValue, float64(at.Unix()), cluster))
	}
	o.series.Store(&series)
}

func (o *openRemovals) Describe(out chan<- *prometheus.Desc) {
	out <- openDesc
	out <- dueDesc
}

func (o *openRemovals) Collect(out chan<- prometheus.Metric) {
	if series := o.series.Load(); series != nil {
		for _, one := range *series {
			out <- one
		}
	}
}
