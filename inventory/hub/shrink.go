package hub

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"unmoor.dev/unmoor/inventory"
)

// shrink lowers a manager's replicas so that Cluster API takes that Machine and no other.
func (h *Hub) shrink(ctx context.Context, manager, machine *inventory.Resource, count int) error {
	if _, err := apiOf(machine); err != nil || !isMachine(machine) {
		return errors.New("no Machine was named")
	}
	if manager.Object.CAPI == nil || manager.Object.CAPI.Replicas == nil {
		return errors.New("it has no replica count")
	}
	listed := *manager.Object.CAPI.Replicas
	if count < 0 || count != listed && count != listed-1 {
		return fmt.Errorf("removing one Machine cannot take it from %d replicas to %d", listed, count)
	}
	exists, err := h.edit(ctx, manager, func(live *unstructured.Unstructured) (*patch, error) {
		switch now := replicas(live.Object); {
		case now != nil && *now == count:
			return nil, h.confirmLeaving(ctx, machine)
		case now == nil || *now != listed:
			return nil, refusal("it no longer has the %d replicas that were listed", listed)
		}
		if err := h.condemn(ctx, machine); err != nil {
			return nil, err
		}
		return &patch{Spec: content{"replicas": count}}, nil
	})
	if err == nil && !exists {
		return h.confirmLeaving(ctx, machine)
	}
	return err
}

func condemned(machine *unstructured.Unstructured) bool {
	_, ok := machine.GetAnnotations()[inventory.DeleteMachineAnnotation]
	return ok
}

// condemn annotates a Machine. Were it already on its way out, a lower count could take another.
func (h *Hub) condemn(ctx context.Context, machine *inventory.Resource) error {
	leaving := refusal("Machine %s is already being replaced", machine.Label())
	exists, err := h.edit(ctx, machine, func(live *unstructured.Unstructured) (*patch, error) {
		if live.GetDeletionTimestamp() != nil {
			return nil, leaving
		}
		if condemned(live) {
			return nil, nil
		}
		var p patch
		p.Metadata.Annotations = content{inventory.DeleteMachineAnnotation: "yes"}
		return &p, nil
	})
	if err == nil && !exists {
		return leaving
	}
	return err
}

// confirmLeaving tells a repeat of a shrink from somebody else's.
func (h *Hub) confirmLeaving(ctx context.Context, machine *inventory.Resource) error {
	live, err := h.current(ctx, machine)
	if live != nil && live.GetDeletionTimestamp() == nil && !condemned(live) {
		return refusal("it was changed by somebody else, and Machine %s is not the one to go", machine.Label())
	}
	return err
}
