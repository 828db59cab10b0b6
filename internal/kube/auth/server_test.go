package auth

import "testing"

func TestEKSEndpoints(t *testing.T) {
	const (
		id    = "https://0123456789ABCDEF0123456789ABCDEF"
		usual = id + ".gr7.eu-west-1.eks.amazonaws.com"
	)
	for server, want := range map[string]bool{
		usual:           true,
		usual + ":443/": true,
		id + ".yl4.us-gov-west-1.eks.amazonaws.com":         true,
		id + ".yl4.cn-north-1.eks.amazonaws.com.cn":         true,
		id + ".gr7.eu-west-1.api.aws":                       true,
		id + ".gr7.eks-cluster.eu-west-1.api.aws":           true,
		id + ".yl4.cn-north-1.api.amazonwebservices.com.cn": true,

		"https://cluster.invalid":                   false,
		usual + ".invalid":                          false,
		usual + "@cluster.invalid":                  false,
		usual + "/api/v1/namespaces/a/pods/b/proxy": false,
		id + ".s3.eu-west-1.amazonaws.com":          false,
		id + ".execute-api.eu-west-1.api.aws":       false,
	} {
		if eksEndpoint.MatchString(server) != want {
			t.Errorf("%s: want %t", server, want)
		}
	}
}
