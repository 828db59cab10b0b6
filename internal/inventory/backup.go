package inventory

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"cfnkube/internal/identity"
	"cfnkube/internal/kube"
)

const backupFormat = 1

// backup holds objects as they were before the resource took or adopted them.
// They are apart from the record, which has no room for whole objects.
type backup struct {
	Format  int            `json:"format"`
	Objects []*kube.Object `json:"objects"`
}

func (r *Record) backupSecret(name string) secret {
	return newSecret(r.client, "the copy of adopted objects", r.meta.Namespace, name, "backup")
}

// BackUp stores copies of live objects, in as few Secrets as they fit, and returns the Secret's name for each.
// An object that is too large for any Secret has none. The caller saves the record.
func (r *Record) BackUp(ctx context.Context, objects []*kube.Object) (map[kube.Ref]string, error) {
	names := map[kube.Ref]string{}
	return names, r.backUp(ctx, objects, names)
}

func (r *Record) backUp(ctx context.Context, objects []*kube.Object, names map[kube.Ref]string) error {
	packed, err := Pack(&backup{Format: backupFormat, Objects: objects})
	if err != nil {
		return err
	}
	if len(packed) > corev1.MaxSecretSize {
		if len(objects) == 1 {
			return nil
		}
		half := len(objects) / 2
		if err := r.backUp(ctx, objects[:half], names); err != nil {
			return err
		}
		return r.backUp(ctx, objects[half:], names)
	}

	// The name comes from the content, so a repeated call finds its own Secret there.
	stored := r.backupSecret("cfnkube.backup." + identity.Digest([]string{r.meta.Name, identity.Digest(packed)})[:12])
	// If the call is killed before the record lists the Secret, it still goes when the record does.
	stored.meta.OwnerReferences = r.asOwner()
	if err := stored.write(ctx, packed); err != nil && !errors.Is(err, kube.ErrConflict) {
		return err
	}
	if !slices.Contains(r.Backups, stored.meta.Name) {
		r.Backups = append(r.Backups, stored.meta.Name)
	}
	for _, object := range objects {
		names[kube.RefOf(object)] = stored.meta.Name
	}
	return nil
}

// LoadBackup returns the objects in one Secret. There are none if it has been deleted.
func (r *Record) LoadBackup(ctx context.Context, name string) ([]*kube.Object, error) {
	stored := r.backupSecret(name)
	var content backup
	exists, err := load(ctx, &stored, &content)
	if exists && content.Format != backupFormat {
		return nil, stored.unreadable()
	}
	return content.Objects, err
}

// deleteUnusedBackups deletes the Secrets that no entry leads to. The caller saves the record.
func (r *Record) deleteUnusedBackups(ctx context.Context) error {
	for _, name := range slices.Clone(r.Backups) {
		leadsThere := func(entry *Entry) bool { return entry.Found != nil && entry.Found.Backup == name }
		if slices.ContainsFunc(r.Inventory, leadsThere) {
			continue
		}
		stored := r.backupSecret(name)
		if err := stored.delete(ctx); err != nil {
			return err
		}
		r.Backups = slices.DeleteFunc(r.Backups, func(other string) bool { return other == name })
	}
	return nil
}
