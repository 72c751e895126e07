// Command baseline is the script that unmoor's teardowns are compared with. It
// is told every ID beforehand, deletes in the right order and in parallel, and
// does nothing else: no Git, no search, no report. It shares no code with unmoor.
//
// Standard input is a JSON list of clusters, each a map from kind to IDs. The
// credentials are those of the cloud named by -cloud in clouds.yaml.
package main

import (
	"encoding/json"
	"flag"
	"log"
	"os"
	"sync"
	"time"
)

type cluster map[string][]string

func main() {
	name := flag.String("cloud", "", "entry in clouds.yaml")
	pause := flag.Duration("poll", 400*time.Millisecond, "pause between two polls of a kind")
	flag.Parse()
	var clusters []cluster
	check(json.NewDecoder(os.Stdin).Decode(&clusters))
	c := connect(*name, *pause)
	each(clusters, c.tearDown)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func each[T any](items []T, do func(T)) {
	var running sync.WaitGroup
	for _, item := range items {
		running.Go(func() { do(item) })
	}
	running.Wait()
}

type task chan struct{}

// tearDown starts on each kind as soon as the kinds that hold it have gone.
func (c *cloud) tearDown(ids cluster) {
	var all []task
	start := func(kind string, remove func(id string), after ...task) task {
		done := make(task)
		all = append(all, done)
		go func() {
			defer close(done)
			each(after, func(t task) { <-t })
			each(ids[kind], remove)
		}()
		return done
	}
	neutron := func(collection string) func(string) {
		return func(id string) { c.neutron.remove(collection + "/" + id) }
	}

	start("magnum-cluster", func(id string) {
		c.magnum.remove("clusters/" + id)
		c.clusters.await(id, gone)
	})
	balancers := start("load-balancer", func(id string) {
		c.octavia.remove("lbaas/loadbalancers/" + id + "?cascade=true")
		c.balancers.await(id, gone)
	})
	servers := start("server", func(id string) {
		c.nova.remove("servers/" + id)
		c.servers.await(id, gone)
	})
	start("server-group", func(id string) { c.nova.remove("os-server-groups/" + id) })
	start("key-pair", func(id string) { c.nova.remove("os-keypairs/" + id) })
	start("volume", func(id string) {
		c.volumes.await(id, "available")
		c.cinder.remove("volumes/" + id)
		c.volumes.await(id, gone)
	}, servers)
	addresses := start("floating-ip", neutron("floatingips"))
	ports := start("port", neutron("ports"), servers)
	interfaces := start("router-interface", func(id string) {
		c.neutron.put("routers/"+ids["router"][0]+"/remove_router_interface", map[string]string{"port_id": id})
	}, addresses)
	start("router", neutron("routers"), interfaces)
	start("security-group", neutron("security-groups"), ports, balancers)
	// A network takes its subnets along.
	start("network", neutron("networks"), ports, balancers, interfaces)
	each(all, func(t task) { <-t })
}
