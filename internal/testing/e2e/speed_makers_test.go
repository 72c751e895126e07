//go:build lab && makers

package e2e

import (
	"testing"
	"time"

	"unmoor.dev/unmoor/internal/testing/lab"
	"unmoor.dev/unmoor/internal/testing/lab/ocmlab"
	"unmoor.dev/unmoor/reconcile/record"
)

// These remove one cluster by hand and its twin with unmoor. Each is one race, so give -benchtime 1x. The bench command reads their metrics.

func reportTime(b *testing.B, unit string, work func()) {
	began := time.Now()
	work()
	b.ReportMetric(time.Since(began).Seconds(), unit)
}

func BenchmarkRealCAPO(b *testing.B) {
	w, namespace := New(b), lab.Unique("fleet")
	capo := w.startCAPO(namespace)
	// Each is deleted as soon after its making as the other, since the controllers' backoffs grow meanwhile.
	cluster := capoCluster{Owner: "plain", Namespace: namespace, Name: "plain", Workers: 2}
	capo.make(cluster)
	reportTime(b, "by-hand-s", func() { w.kubectl(nil, "delete", "cluster", cluster.Name, "-n", namespace) })

	cluster.Owner, cluster.Name = "twin", "twin"
	capo.make(cluster)
	w.Write(cluster.declaration(), hubOnly("stays"))
	w.Run("apply")
	w.Remove(cluster.Name)
	reportTime(b, "unmoor-s", func() { w.Run("apply").Expect(0, record.Deleted, cluster.Name) })
}

func BenchmarkRealOCM(b *testing.B) {
	w := &realOCM{World: New(b), name: lab.Unique("prod"), neighbour: lab.Unique("plain")}
	w.ocm = ocmlab.Start(b, w.LabHub.Bin)
	w.useHub()
	plain := w.join(ocmlab.Agent{Cluster: w.neighbour, Tokens: true})
	agent := w.join(ocmlab.Agent{Cluster: w.name, Tokens: true})
	w.Write(hubOnly(w.name), hubOnly("stays"))
	w.Run("apply")
	w.Remove(w.name)
	w.takeRequests()
	reportTime(b, "unmoor-s", func() {
		run := w.Start("apply")
		agent.FinishHook(b)
		run.Wait().Expect(0, record.Deleted, w.name)
	})
	b.ReportMetric(float64(len(w.takeRequests())), "requests")

	reportTime(b, "by-hand-s", func() {
		w.check(w.Hub.Delete(b.Context(), spokeKey(w.neighbour)))
		plain.FinishHook(b)
		w.ocm.Hub.Kubectl(b, "wait", "managedcluster/"+w.neighbour, "--for=delete", "--timeout=5m")
	})
}
