package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/leatstream/leat/sc/store"
)

// MaxReceipts is how many of the latest requests are known again when retried.
const MaxReceipts = 4096

// A request asks for a change.
type request interface {
	proto.Message
	GetRequestId() string
}

// once calls change, unless the request has taken effect before: then it returns
// what it did that time. The receipt goes in the change's own transaction, so
// there is never one without the other. A nil result is work not yet finished.
func once[T proto.Message](txn *store.Txn, req request, subject string, change func() (T, error)) (result T, err error) {
	if req.GetRequestId() == "" {
		return change()
	}
	name := receiptName(req, subject)
	if receipt, ok := receipts.Get(txn, name); ok {
		return decode[T](receipt.GetValue())
	}
	if result, err = change(); err != nil || !result.ProtoReflect().IsValid() {
		return result, err
	}
	encoded, err := proto.Marshal(result)
	keepReceipt(txn, name, encoded)
	return result, err
}

// doOnce is once for a change that takes one transaction and has no result.
func doOnce(txn *store.Txn, req request, subject string, change func() error) error {
	_, err := once(txn, req, subject, func() (*emptypb.Empty, error) { return new(emptypb.Empty), change() })
	return err
}

// receiptName is short however long the ID is, and differs for an ID that is
// used again for another kind of call or another subject.
func receiptName(req request, subject string) string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%s %q %s", proto.MessageName(req), subject, req.GetRequestId()))
	return hex.EncodeToString(digest[:16])
}

// keepReceipt puts a receipt in the place of the oldest.
func keepReceipt(txn *store.Txn, name string, result []byte) {
	slot := strconv.FormatUint((receiptsIssued.add(txn, 1)-1)%MaxReceipts, 10)
	if oldest, ok := receiptSlots.Get(txn, slot); ok {
		receipts.Delete(txn, oldest.GetValue())
	}
	receipts.Put(txn, name, wrapperspb.Bytes(result))
	receiptSlots.Put(txn, slot, wrapperspb.String(name))
}
