// Package auth turns plain settings into a client configuration for a cluster. It changes nothing in
// the cluster, but may make the relay that leads there.
package auth

import (
	"context"
	"net/http"
	"net/url"

	"k8s.io/client-go/rest"
	kubetransport "k8s.io/client-go/transport"

	"cfnkube/internal/cfn/step"
	"cfnkube/internal/relay/lifecycle"
	"cfnkube/internal/transport"
)

// Settings say which cluster to enter, and as whom.
type Settings struct {
	// Cluster is the name of an EKS cluster in the call's region.
	Cluster string
	// RoleArn, if set, is assumed to sign the cluster's token and for nothing else.
	RoleArn string
	// KubeConfig is the ARN of a Secrets Manager secret. If set, Cluster is not used.
	KubeConfig string
	// VPC, if set, places the relay, and has it used even for a public endpoint.
	VPC *lifecycle.Placement
	// RelayUser is the resource for which a relay may be made. If empty, only one that is ready is used.
	RelayUser string
	// Direct does without a relay, for a caller that may be inside the network.
	Direct bool
}

// Connection is a way into a cluster that lasts for one call.
type Connection struct {
	Config *rest.Config
	HTTP   *http.Client
	// Relay is the name of the function that it goes through, if any.
	Relay string
	// HowToGrant names the principal in use and says how to let it in. It may ask STS.
	HowToGrant func() string
}

// Dial prepares a connection. It fails with NotFound only if the cluster does not exist.
func Dial(ctx context.Context, network *transport.Network, settings Settings) (*Connection, error) {
	if settings.KubeConfig != "" {
		return dialKubeConfig(ctx, network, settings)
	}
	cluster, err := DescribeCluster(ctx, network.AWS, settings.Cluster)
	if err != nil {
		return nil, err
	}
	return DialEKS(ctx, network, cluster, settings)
}

// way is how to get to an API server: through the relay, or directly if that is nil.
type way struct {
	network *transport.Network
	config  *rest.Config
	relay   *lifecycle.Spec
	user    string
}

// open builds the transport itself, so that it is the call's own and ends with it.
func (w way) open(ctx context.Context, howToGrant func() string) (*Connection, error) {
	network, config := w.network, w.config
	tlsConfig, err := rest.TLSConfigFor(config)
	if err != nil {
		return nil, step.Fail(step.Invalid, "the cluster's certificate authority, or the client's certificate or key, is not valid PEM")
	}
	client, name := network.HTTP(tlsConfig), ""
	if w.relay != nil {
		// The relay is a process of its own, which knows nothing of local mode.
		if server, err := url.Parse(config.Host); err == nil {
			if err := transport.CheckOffline(server); err != nil {
				return nil, err
			}
		}
		relayed, err := lifecycle.Open(ctx, network, *w.relay, w.user, config.CertData, config.KeyData)
		if err != nil {
			return nil, err
		}
		client, name = network.Through(relayed), w.relay.Name()
	}
	client.CheckRedirect = transport.NoRedirects
	if config.BearerToken != "" {
		client.Transport = kubetransport.NewBearerAuthRoundTripper(config.BearerToken, client.Transport)
	}
	client.Transport = kubetransport.NewUserAgentRoundTripper("cfnkube", client.Transport)
	return &Connection{
		// Warnings can quote an object's values. The API server's own fairness does the rate limiting.
		Config:     &rest.Config{Host: config.Host, QPS: -1, WarningHandler: rest.NoWarnings{}},
		HTTP:       client,
		Relay:      name,
		HowToGrant: howToGrant,
	}, nil
}
