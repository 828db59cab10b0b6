package cfn

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	metrics "github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	logs "github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"

	"cfnkube/internal/cfn/step"
	"cfnkube/internal/transport"
)

// longestTelemetry is the most that an outage of CloudWatch adds to a call.
const longestTelemetry = 8 * time.Second

// journal is one call's log. It holds step names and the messages of stack events, never a model.
type journal []logs.InputLogEvent

func (j *journal) add(format string, args ...any) {
	*j = append(*j, logs.InputLogEvent{Message: new(fmt.Sprintf(format, args...)), Timestamp: new(time.Now().UnixMilli())})
}

type report struct {
	request   Request
	typeName  string
	errorCode string
	took      time.Duration
	journal   journal
	// incompleteRollback is set in the last call of a rollback that has passed over something.
	incompleteRollback bool
	// isResourcesFirst is set in the first call of a Create in a stack, whose log stream is most likely missing.
	isResourcesFirst bool
}

// deliver sends a call's log and metrics with that call's provider credentials. A failure to do so
// never changes the answer.
func deliver(ctx context.Context, options transport.Options, r report) {
	if r.request.Data.ProviderCredentials == nil || r.request.Data.LogGroupName == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, r.timeToDeliver())
	defer cancel()
	network := telemetryNetwork(ctx, options, r.request)
	defer network.Close()
	senders := []func(context.Context, aws.Config) error{r.putLog, r.putMetrics}
	err := step.Each(senders, func(send func(context.Context, aws.Config) error) error { return send(ctx, network.AWS) })
	if err != nil {
		fmt.Fprintln(os.Stderr, "telemetry was not delivered:", err)
	}
}

func telemetryNetwork(ctx context.Context, options transport.Options, request Request) *transport.Network {
	network := transport.New(ctx, request.Region, request.Data.ProviderCredentials.AWS(), options)
	network.AWS.DisableRequestCompression = true
	network.AWS.Retryer = func() aws.Retryer {
		return retry.NewStandard(func(o *retry.StandardOptions) { o.MaxBackoff = 250 * time.Millisecond })
	}
	return network
}

// timeToDeliver is what the call has left, within reason. A new log stream takes several requests in a row.
func (r report) timeToDeliver() time.Duration {
	left := r.request.Action.TimeLimit() - spareTime - r.took
	return min(max(left, telemetryTime), longestTelemetry)
}

func (r report) stream() string {
	_, stack, inStack := strings.Cut(r.request.StackID, ":stack/")
	if !inStack {
		return r.request.AccountID + "-" + r.request.Region
	}
	return stack + "/" + r.request.Data.LogicalID
}

func (r report) putLog(ctx context.Context, config aws.Config) error {
	client := cloudwatchlogs.NewFromConfig(config)
	group, stream := &r.request.Data.LogGroupName, new(r.stream())
	events := &cloudwatchlogs.PutLogEventsInput{LogGroupName: group, LogStreamName: stream, LogEvents: r.journal}
	isMissing := func(err error) bool { return transport.Refused(err, "ResourceNotFoundException", "") }
	if !r.isResourcesFirst {
		if _, err := client.PutLogEvents(ctx, events); !isMissing(err) {
			return transport.Explain("logs:PutLogEvents", err)
		}
	}
	// Another call may make either meanwhile. If one is still missing, the put says so.
	newStream := &cloudwatchlogs.CreateLogStreamInput{LogGroupName: group, LogStreamName: stream}
	if _, err := client.CreateLogStream(ctx, newStream); isMissing(err) {
		_, _ = client.CreateLogGroup(ctx, &cloudwatchlogs.CreateLogGroupInput{LogGroupName: group})
		_, _ = client.CreateLogStream(ctx, newStream)
	}
	_, err := client.PutLogEvents(ctx, events)
	return transport.Explain("logs:PutLogEvents", err)
}

func (r report) putMetrics(ctx context.Context, config aws.Config) error {
	dimensions := []metrics.Dimension{
		{Name: new("Action"), Value: new(string(r.request.Action))},
		{Name: new("ResourceType"), Value: &r.typeName},
	}
	data := []metrics.MetricDatum{
		{MetricName: new("HandlerInvocationCount"), Dimensions: dimensions, Unit: metrics.StandardUnitCount, Value: new(1.0)},
		{MetricName: new("HandlerInvocationDuration"), Dimensions: dimensions, Unit: metrics.StandardUnitMilliseconds, Value: new(float64(r.took.Milliseconds()))},
	}
	if r.errorCode != "" {
		withCode := append([]metrics.Dimension{{Name: new("ExceptionType"), Value: &r.errorCode}}, dimensions...)
		data = append(data, metrics.MetricDatum{MetricName: new("HandlerException"), Dimensions: withCode, Unit: metrics.StandardUnitCount, Value: new(1.0)})
	}
	if r.incompleteRollback {
		data = append(data, metrics.MetricDatum{MetricName: new("IncompleteRollback"), Dimensions: dimensions, Unit: metrics.StandardUnitCount, Value: new(1.0)})
	}
	_, err := cloudwatch.NewFromConfig(config).PutMetricData(ctx, &cloudwatch.PutMetricDataInput{
		Namespace:  new("AWS/CloudFormation/" + strings.ReplaceAll(r.typeName, "::", "/")),
		MetricData: data,
	}, func(o *cloudwatch.Options) {
		// A repeat could count the call twice.
		o.Retryer = aws.NopRetryer{}
	})
	return transport.Explain("cloudwatch:PutMetricData", err)
}
