package access

import (
	"context"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"cfnkube/internal/kube"
)

// bridge is both a ClusterRoleBinding and the group that it makes administrators.
const bridge = "cfnkube-moving-to-access-entries"

// OpenBridge makes a group of administrators, and returns its name. An entry overrides an aws-auth line
// from its first moment, but gets its policy only with a second call.
func OpenBridge(ctx context.Context, client *kube.Client) (string, error) {
	const rbac = "rbac.authorization.k8s.io"
	binding := &kube.Object{Object: map[string]any{
		"apiVersion": rbac + "/v1", "kind": "ClusterRoleBinding", "metadata": map[string]any{"name": bridge},
		"roleRef":  map[string]any{"apiGroup": rbac, "kind": "ClusterRole", "name": "cluster-admin"},
		"subjects": []any{map[string]any{"apiGroup": rbac, "kind": "Group", "name": bridge}},
	}}
	live, err := client.Live(ctx, binding)
	if err == nil && live == nil {
		_, err = client.Create(ctx, binding, kube.WriteOptions{Manager: kube.FieldManager})
	}
	return bridge, err
}

// CloseBridge undoes OpenBridge.
func CloseBridge(ctx context.Context, client *kube.Client) error {
	live, err := client.Get(ctx, kube.Ref{Group: "rbac.authorization.k8s.io", Kind: "ClusterRoleBinding", Name: bridge})
	if live != nil {
		_, err = client.Delete(ctx, live)
	}
	return err
}

// Stranded lists whom others' lines of aws-auth let in, and no access entry would.
func Stranded(ctx context.Context, client *kube.Client, principals []string) (stranded []string, err error) {
	live, written, err := load(ctx, client)
	if err != nil {
		return nil, err
	}
	for s, ours := range map[section][]Grant{roles: written.Roles, users: written.Users} {
		others, _, err := s.merge(live.Data[string(s)], ours, nil)
		if err != nil {
			return nil, err
		}
		lines, _ := s.parse(others)
		for _, other := range lines {
			hasEntry := func(principal string) bool {
				return strings.EqualFold(s.lineFor(Grant{Arn: principal}).arn(), other.arn())
			}
			if other.arn() != "" && !slices.ContainsFunc(principals, hasEntry) {
				stranded = append(stranded, other.arn())
			}
		}
	}
	var accounts []string
	_ = yaml.Unmarshal([]byte(live.Data["mapAccounts"]), &accounts)
	for _, account := range accounts {
		stranded = append(stranded, "the account "+account)
	}
	slices.Sort(stranded)
	return stranded, nil
}
