package cfn

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"time"

	"github.com/aws/aws-lambda-go/lambda"

	"cfnkube/internal/cfn/step"
	"cfnkube/internal/cfn/usage"
	"cfnkube/internal/ssmstore"
	"cfnkube/internal/transport"
)

// Version is stamped by the build.
var Version = "unstamped"

const (
	// The last seconds of a call are kept for tidying up and then for logs.
	tidyTime      = 3 * time.Second
	telemetryTime = 2 * time.Second
	spareTime     = time.Second
	// The garbage collector works harder near this, to keep the function within 256 MB.
	// The program's own 37 MiB come on top, and for a moment one more copy of the largest manifest.
	memoryTarget = 144 << 20
)

// TimeLimit is how long CloudFormation lets one call of the action run.
func (a Action) TimeLimit() time.Duration {
	if a == Read || a == List {
		return 30 * time.Second
	}
	return time.Minute
}

// Options are what tests change.
type Options struct {
	Network transport.Options
	Now     func() time.Time
	// PollFor is how long a step's wait is polled inside calls before it yields.
	PollFor time.Duration
	// Parameters is what calls assume of Parameter Store.
	Parameters ssmstore.Timing
}

// Handler answers one invocation.
type Handler func(context.Context, Request) Response

// Serve runs the type as a Lambda function.
func Serve[M any](resourceType Type[M]) {
	// Helm warns through the standard logger, and quotes values when it does.
	log.SetOutput(io.Discard)
	debug.SetMemoryLimit(memoryTarget)
	self, _ := os.Executable()
	handle := resourceType.Handler(Options{
		Network:    transport.Options{Endpoint: os.Getenv("AWS_ENDPOINT_URL"), RelayBinary: filepath.Join(filepath.Dir(self), "relay")},
		Now:        time.Now,
		PollFor:    20 * time.Second,
		Parameters: ssmstore.OnAWS,
	})
	lambda.Start(func(ctx context.Context, payload json.RawMessage) (Response, error) {
		var request Request
		if json.Unmarshal(payload, &request) != nil {
			return Response{Status: Failed, ErrorCode: errorCodes[step.Invalid], Message: "the request does not follow handler protocol 2.0.0"}, nil
		}
		return handle(ctx, request), nil
	})
}

// Handler returns the type's entry point. It panics if the embedded schema is broken.
func (t Type[M]) Handler(options Options) Handler {
	schema, err := ParseSchema(t.Schema)
	if err != nil {
		panic(err)
	}
	return func(ctx context.Context, request Request) Response {
		began := time.Now()
		in := &invocation[M]{resourceType: t, schema: schema, options: options, request: request}
		var response Response
		err := step.Guard(func() (err error) {
			response, err = in.answer(ctx)
			return err
		})
		if err != nil {
			response = in.failure(err)
		}
		took := time.Since(began)
		in.logAnswer(response)
		in.journal.add("%s", usage.Line(took))
		deliver(ctx, options.Network, report{
			request:            request,
			typeName:           cmp.Or(request.ResourceType, schema.TypeName),
			errorCode:          response.ErrorCode,
			took:               took,
			journal:            in.journal,
			incompleteRollback: response.Status == Success && request.Action != Read && in.call.Notes.IsIncomplete(),
			isResourcesFirst:   request.Action == Create && request.StackID != "" && in.call.progress != nil && in.call.progress.first,
		})
		return response
	}
}

type invocation[M any] struct {
	resourceType Type[M]
	schema       *Schema
	options      Options
	request      Request
	call         Call[M]
	journal      journal
	// identified is set once CloudFormation holds, or is about to be given, the identifier.
	identified bool
}

func (in *invocation[M]) answer(ctx context.Context) (Response, error) {
	request, now := in.request, in.options.Now()
	in.journal.add("%s %s, handler %s", request.Action, request.Data.LogicalID, Version)
	err := in.decode(now)
	if in.call.Token != request.BearerToken {
		in.journal.add("protocol: the bearer token differs from the first call's")
	}
	if in.isFlaggedRollback() {
		in.journal.add("protocol: the update has the rollback flag")
	}
	if err != nil {
		return Response{}, err
	}
	if request.Data.CallerCredentials == nil {
		return Response{}, step.Fail(step.Denied, "the request has no credentials; register the type with an execution role")
	}

	limit := request.Action.TimeLimit()
	ctx = step.WithBudget(ctx, step.Budget{Now: in.options.Now, StopAt: now.Add(limit * 2 / 3), EndAt: now.Add(limit)})
	ctx = step.WithMemos(ssmstore.ForCall(ctx, in.options.Parameters), &in.call.progress.Memos)
	tidy, endTidy := context.WithTimeout(ctx, limit-spareTime-telemetryTime)
	defer endTidy()
	work, endWork := context.WithTimeout(tidy, limit-spareTime-telemetryTime-tidyTime)
	defer endWork()
	in.call.Network = transport.New(tidy, request.Region, request.Data.CallerCredentials.AWS(), in.options.Network)
	defer in.call.Network.Close()

	t := in.resourceType
	switch {
	case request.Action == Create && in.call.progress.first:
		if err := t.Identify(work, &in.call); err != nil {
			return Response{}, err
		}
		in.identified = true
		return in.yield("", shortestDelay), nil
	case request.Action == Create:
		return in.operate(work, tidy, t.Create)
	case request.Action == Update:
		return in.operate(work, tidy, t.Update)
	case request.Action == Delete:
		return in.operate(work, tidy, t.Delete)
	case request.Action == Read:
		return in.read(work)
	case request.Action == List && t.List != nil:
		return in.list(work)
	default:
		return Response{}, step.Fail(step.Invalid, "%s has no handler for the action %q", in.schema.TypeName, request.Action)
	}
}

// Decode validates a request and returns its call, for a caller that works out the effect itself.
func (t Type[M]) Decode(request Request, network *transport.Network) (*Call[M], error) {
	schema, err := ParseSchema(t.Schema)
	if err != nil {
		return nil, err
	}
	in := &invocation[M]{resourceType: t, schema: schema, request: request}
	err = in.decode(time.Now())
	in.call.Network = network
	return &in.call, err
}

// decode fills in the call. Only a desired state is validated: a Delete or a rollback must work even
// when the model that it undoes was invalid.
func (in *invocation[M]) decode(now time.Time) error {
	request := in.request
	in.call = Call[M]{
		Model: new(M), Previous: new(M),
		Token: request.BearerToken, StackID: request.StackID, LogicalID: request.Data.LogicalID,
		Rollback: request.Rollback, NextToken: request.NextToken,
		StackTags: request.Data.StackTags, PreviousStackTags: request.Data.PreviousStackTags,
	}
	properties := in.schema.typed(request.Data.Properties)
	misfit, _ := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal(properties, in.call.Model))
	_ = json.Unmarshal(in.schema.typed(request.Data.PreviousProperties), in.call.Previous)

	var err error
	in.call.progress, err = decodeProgress(request.CallbackContext, now)
	if err == nil {
		in.call.Token = cmp.Or(in.call.progress.Token, request.BearerToken)
		in.call.progress.Token = in.call.Token
		in.call.progress.RollingBack = in.call.progress.RollingBack || in.isFlaggedRollback()
		in.call.Notes.Restore(in.call.progress.Notes, in.call.progress.Incomplete)
	}
	fresh := request.Action == List || request.Action == Create && err == nil && in.call.progress.first
	in.identified = !fresh && in.schema.Identifier(in.encode(in.call.Model)) != nil
	switch {
	case err != nil:
		return err
	case !fresh && !in.identified:
		return step.Fail(step.NotFound, "the request does not name a resource: %s must be set", strings.Join(in.schema.IdentifierNames(), " and "))
	case request.Action != Create && request.Action != Update:
		return nil
	}
	if in.call.progress.first {
		if err := in.schema.validate(properties); err != nil {
			return err
		}
		// With the types right, only a number's size can keep it out of the model.
		if misfit != nil {
			return step.Fail(step.Invalid, "%s is too large", misfit.Field)
		}
	}
	return in.resourceType.Check(in.call.Model)
}

func (in *invocation[M]) read(ctx context.Context) (Response, error) {
	var model *M
	err := retryInCall(ctx, in.options.PollFor/2, func() (err error) {
		if err := in.loadNotes(ctx); step.IsRetryable(err) {
			return err
		}
		model, err = in.resourceType.Read(ctx, &in.call)
		return err
	})
	if err != nil {
		return Response{}, err
	}
	return Response{Status: Success, Model: in.schema.withEmpties(in.withNotes(model))}, nil
}

func (in *invocation[M]) list(ctx context.Context) (Response, error) {
	models, next, err := in.resourceType.List(ctx, &in.call)
	response := Response{Status: Success, Models: []Properties{}, NextToken: next}
	for _, model := range models {
		response.Models = append(response.Models, in.schema.withoutWriteOnly(in.encode(&model)))
	}
	return response, err
}

// encode leaves out the null that Go writes for an unset list or map, since the contract forbids it.
func (in *invocation[M]) encode(model *M) Properties {
	encoded := mustEncode(model)
	if bytes.Contains(encoded, []byte(":null")) {
		encoded = in.schema.typed(encoded)
	}
	var properties Properties
	_ = json.Unmarshal(encoded, &properties)
	return properties
}
