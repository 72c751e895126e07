// Package execute runs plans: under the lease, with the plan on record first, and only while Git still says the same.
//
// # Who owns what
//
// Each job has one goroutine, which alone touches that job. It runs a plan's steps in a round: each step has a
// goroutine, and sends its result back over a channel. Planners and snapshots never change, so all may share them.
//
// What jobs share is this, and no lock is held during a request:
//
//   - Recorder has a lock for the news that is queued, and a turn for the one push under way.
//   - Gate shares one request for a lease, or for the branch's tip, among all who need the answer.
//   - Executor has semaphores: calls for each kind, one delete for each resource, one exclusive plan for each
//     cluster, and plans for each push.
package execute
