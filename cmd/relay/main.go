// The relay's Lambda function. It speaks the Runtime API itself, to need nothing but the standard library.
package main

import (
	"bytes"
	"errors"
	"io"
	"log"
	"net/http"
	"os"
	"runtime"

	"cfnkube/internal/relay"
)

func main() {
	// The function has a fraction of one processor, and a second thread would spend some of that on looking for work.
	runtime.GOMAXPROCS(1)
	forwarder, err := relay.NewForwarder(os.Getenv)
	for err == nil {
		err = serveOne("http://"+os.Getenv("AWS_LAMBDA_RUNTIME_API")+"/2018-06-01/runtime/invocation/", forwarder)
	}
	log.Fatal(err)
}

func serveOne(api string, forwarder *relay.Forwarder) error {
	event, err := http.Get(api + "next")
	if err != nil {
		return err
	}
	payload, err := io.ReadAll(event.Body)
	if err := errors.Join(err, event.Body.Close()); err != nil {
		return err
	}
	if payload, err = forwarder.Serve(payload); err != nil {
		return err
	}
	receipt, err := http.Post(api+event.Header.Get("Lambda-Runtime-Aws-Request-Id")+"/response", "application/json", bytes.NewReader(payload))
	if err != nil {
		return err
	}
	return receipt.Body.Close()
}
