package inventory

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"cfnkube/internal/cfn/step"
	"cfnkube/internal/identity"
	"cfnkube/internal/kube"
)

// Kind is the type of a resource that has a record.
type Kind string

// The kinds.
const (
	Helm     Kind = "helm"
	Manifest Kind = "resource"
)

// Record is a State and the Secret that holds it.
type Record struct {
	State
	secret
	// stale is set after a write whose outcome is unknown.
	stale bool
}

// NewRecord returns a record that the first Save creates.
func NewRecord(client *kube.Client, kind Kind, id identity.ID, namespace string) *Record {
	// A release's record has the release's name, and so is a lock on that name too.
	name := "cfnkube.helm." + id.Name
	if kind == Manifest {
		name = "cfnkube.resource." + id.Owner
	}
	return &Record{
		State:  State{Holder: Holder{Owner: id.String()}},
		secret: newSecret(client, "the resource's record", namespace, name, string(kind)),
	}
}

// FindRecord returns the record in the place where a resource's would be, or nil.
// A release's record may belong to another resource.
func FindRecord(ctx context.Context, client *kube.Client, kind Kind, id identity.ID) (*Record, error) {
	if id.Namespace != "" {
		found, err := loadRecord(ctx, client, kind, id, id.Namespace)
		if found != nil || err != nil || kind == Helm || id.Namespace == SystemNamespace {
			return found, err
		}
	}
	found, err := loadRecord(ctx, client, kind, id, SystemNamespace)
	// A role that is confined to the namespace cannot have put a record anywhere else.
	if id.Namespace != "" && step.Is(err, step.Denied) {
		return nil, nil
	}
	return found, err
}

func loadRecord(ctx context.Context, client *kube.Client, kind Kind, id identity.ID, namespace string) (*Record, error) {
	record := NewRecord(client, kind, id, namespace)
	if exists, err := load(ctx, &record.secret, &record.State); !exists {
		return nil, err
	}
	if record.Format < oldestFormat || record.Format > format {
		return nil, record.unreadable()
	}
	return record, nil
}

// IsStale reports whether the record must be loaded again before it can be trusted.
func (r *Record) IsStale() bool { return r.stale }

// KeepInMemory lets a caller go on with the record after a Save that is known to have stored nothing.
func (r *Record) KeepInMemory() { r.stale = false }

// Save writes the record, unless another call has written it since it was loaded.
func (r *Record) Save(ctx context.Context) error {
	r.stale = true
	r.Format = format
	packed, err := Pack(&r.State)
	if err != nil {
		return err
	}
	if len(packed) > corev1.MaxSecretSize && r.Downloads != nil {
		r.Downloads = nil
		return r.Save(ctx)
	}
	if len(packed) > corev1.MaxSecretSize {
		return step.Fail(step.Invalid, "the list of objects does not fit in a Secret; split the manifest over several resources")
	}
	err = r.write(ctx, packed)
	r.stale = err != nil
	return err
}

// DeleteUnused deletes the backups and archives that nothing in the record leads to. The caller saves the record.
func (r *Record) DeleteUnused(ctx context.Context) error {
	if err := r.deleteUnusedBackups(ctx); err != nil {
		return err
	}
	return r.DeleteUnusedArchives(ctx)
}

// Delete removes the record with its backups and archives, unless another call has written it since it was loaded.
func (r *Record) Delete(ctx context.Context) error {
	r.stale = true
	r.ForgetFound(true)
	if err := r.deleteUnusedBackups(ctx); err != nil {
		return err
	}
	if err := r.DeleteArchives(ctx, r.Archives...); err != nil {
		return err
	}
	return r.delete(ctx)
}
