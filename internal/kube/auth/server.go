package auth

import (
	"context"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"k8s.io/client-go/rest"

	"cfnkube/internal/cfn/step"
)

// eksEndpoint is a cluster's ID, its cell and its region, under a domain in which no customer of AWS chooses names.
var eksEndpoint = regexp.MustCompile(`(?i)^https://[0-9a-f]{32}\.(?:[a-z]{2}\d\.)?(?:eks-cluster\.)?[a-z]{2,4}(?:-[a-z]+)+-\d+\.` +
	`(?:eks\.amazonaws\.com(?:\.cn)?|api\.aws|(?:api\.)?amazonwebservices\.com\.cn)(?::443)?/?$`)

// checkServer keeps a token that we sign from any server but EKS's. Whoever got it could enter the cluster as our role.
func checkServer(ctx context.Context, account aws.Config, config *rest.Config, as signer) error {
	if config.Insecure {
		return step.Fail(step.Invalid, "insecure-skip-tls-verify cannot go with `aws eks get-token`; give certificate-authority-data")
	}
	if eksEndpoint.MatchString(config.Host) {
		return nil
	}
	// For an address of any other form, only EKS itself can vouch.
	account.Region = as.region
	cluster, err := DescribeCluster(ctx, account, as.cluster)
	if step.IsRetryable(err) {
		return err
	}
	if err == nil && strings.TrimSuffix(config.Host, "/") == aws.ToString(cluster.Endpoint) {
		return nil
	}
	return step.Fail(step.Invalid, "server is not an EKS endpoint, and a token from `aws eks get-token` goes nowhere else; write the file again with `aws eks update-kubeconfig`")
}
