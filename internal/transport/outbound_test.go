package transport

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"

	"cfnkube/internal/cfn/step"
)

// Both guards are tested without a connection.
func TestGuards(t *testing.T) {
	for address, refused := range map[string]bool{
		"169.254.169.254:80": true, "[::ffff:169.254.170.2]:80": true, "[fd00:ec2::254]:80": true, "127.0.0.1:443": false, "192.0.2.1:443": false,
	} {
		if (refuseMetadata("tcp", address, nil) != nil) != refused {
			t.Errorf("%s: want refused = %t", address, refused)
		}
	}
	for host, want := range map[string]bool{
		"b.s3.amazonaws.com": true, "STS.AMAZONAWS.COM.": true, "a.amazonaws.com.cn": true, "public.ecr.aws": true, "aws.github.io": false, "127.0.0.1": false,
	} {
		if isAWS(host) != want {
			t.Errorf("%s: want %t", host, want)
		}
	}
}

func TestOffline(t *testing.T) {
	t.Setenv(OfflineVariable, "1")
	for host, isAllowed := range map[string]bool{
		"127.0.0.1:80": true, "127.8.0.1": true, "[::1]:80": true, "[::ffff:127.0.0.1]": true, "LOCALHOST:80": true,
		"charts.invalid": false, "localhost.invalid": false, "127.0.0.1.invalid": false, "192.0.2.1": false, "0.0.0.0": false, "": false,
	} {
		if (CheckOffline(&url.URL{Host: host}) == nil) != isAllowed {
			t.Errorf("%s: want allowed = %t", host, isAllowed)
		}
	}

	server := httptest.NewServer(http.RedirectHandler("http://charts.invalid/", http.StatusFound))
	defer server.Close()
	response, err := New(t.Context(), "us-east-1", aws.Credentials{}, Options{}).HTTP(nil).Get(server.URL)
	if err == nil {
		_ = response.Body.Close()
	}
	if explained := Unreachable("it", err); step.IsRetryable(explained) || !strings.Contains(explained.Error(), "charts.invalid is not on this machine") {
		t.Errorf("got %v", explained)
	}
}

func TestRequestWithoutAContextEndsWithTheCall(t *testing.T) {
	network := New(t.Context(), "us-east-1", aws.Credentials{}, Options{})
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		network.Close()
		<-r.Context().Done()
	}))
	defer server.Close()
	response, err := network.HTTP(nil).Get(server.URL + "/?token=hunter2")
	if err == nil {
		_ = response.Body.Close()
	}
	if explained := Unreachable("it", err); err == nil || !step.IsRetryable(explained) || strings.Contains(explained.Error(), "hunter2") {
		t.Errorf("got %v", explained)
	}
}
