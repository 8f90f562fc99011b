package node

import (
	"context"
	"errors"
	"fmt"
	"path"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc"
)

// auditedFields are all of a request that is logged, so a new field stays out of the log.
var auditedFields = []protoreflect.Name{
	"kind", "name", "topic", "partition", "node_id", "count", "cancel", "force", "replace", "backup_id",
	"subject", "permanent", "compatibility", "mode",
}

// audit logs each administrative change on the node that its caller reached.
func (n *Node) audit(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	reply, err := handle(ctx, request)
	if !changes(info.FullMethod, request, reply) || sc.Forwarded(ctx) || err != nil && !errors.Is(err, wire.OutcomeUnknown) {
		return reply, err
	}
	caller, _ := auth.Caller(ctx)
	log := n.cfg.Logger.With("operation", path.Base(info.FullMethod), "by", caller.Name, "from", remoteAddress(ctx)).With(n.subject(request)...)
	if truncated, ok := reply.(*leatv1.TruncateResponse); err != nil || ok && len(truncated.GetErrors()) > 0 {
		log.Warn("an administrative change may have been made")
	} else {
		log.Info("an administrative change was made")
	}
	return reply, err
}

func changes(method string, request, reply any) bool {
	switch request := request.(type) {
	case *leatv1.RegisterSchemaRequest:
		registered, _ := reply.(*leatv1.RegisterSchemaResponse)
		return !registered.GetExisted()
	case *leatv1.ResetConsumerRequest, *leatv1.DeleteConsumerRequest:
		return true
	case *leatv1.ListTokensRequest, *leatv1.ListSecretsRequest, *leatv1.ListTasksRequest, *leatv1.DescribeTaskRequest, *leatv1.ListTaskLinesRequest:
		return false
	case *leatv1.ExportMetadataRequest: // it changes nothing, but gives out the secrets
		return !request.GetPositions() && request.GetPage() == nil
	case *leatv1.RestoreMetadataRequest, *leatv1.ImportLogRequest: // steps of what BeginRestore stands for
		return false
	case interface{ GetDryRun() bool }:
		return !request.GetDryRun()
	}
	return auth.Needs(method) == auth.Manage
}

// subject returns what a request is about, as keys and values.
func (n *Node) subject(request any) (attrs []any) {
	switch request := request.(type) {
	case interface{ GetConsumer() *leatv1.ConsumerRef }:
		return n.subject(request.GetConsumer())
	case interface{ GetSpec() *leatv1.TaskSpec }:
		return n.subject(request.GetSpec())
	case *leatv1.TruncateRequest:
		return []any{"topic", n.unit.TopicName(request.GetRoute().GetTopicId()), "partitions", len(request.GetStarts())}
	case *leatv1.CreateDefinitionsRequest:
		var names []string
		for _, created := range request.GetDefinitions() {
			names = append(names, wire.TaskName(created.GetDefinition().GetKind(), created.GetDefinition().GetName()))
		}
		attrs = []any{"names", clip(names)}
	case *leatv1.AlterTopicRequest:
		attrs = []any{"settings", clip(request.GetFields())}
	case *leatv1.DeleteSchemaVersionsRequest:
		attrs = []any{"version", request.GetVersion()}
	case *leatv1.MovePartitionRequest:
		attrs = []any{"to", clip(request.GetTo())}
	case *leatv1.CreateTokenRequest:
		attrs = []any{"rights", clip(request.GetRights())}
	}
	message := request.(proto.Message).ProtoReflect()
	for _, name := range auditedFields {
		if field := message.Descriptor().Fields().ByName(name); field != nil {
			attrs = append(attrs, string(name), clip(message.Get(field)))
		}
	}
	return attrs
}

// clip bounds what a request whose outcome is unknown may not have been checked for.
func clip(value any) string { return fmt.Sprintf("%.500s", fmt.Sprint(value)) }
