package guest

import (
	"errors"

	"github.com/leatstream/leat/smartmodule"
	"github.com/leatstream/leat/smartmodule/abi"
)

var learn Handler = func(smartmodule.Record, *Results) error {
	return errors.New("the module imports lookback but registered no function with it; call lookback.Register from init")
}

// RegisterLookBack sets what look_back calls.
func RegisterLookBack(fn func(smartmodule.Record) error) {
	learn = func(r smartmodule.Record, _ *Results) error { return fn(r) }
}

// LookBack serves a call to look_back, and returns its output and status.
func LookBack(encoded []byte, version abi.Version) ([]byte, abi.Status) {
	if err := input.Decode(encoded, abi.LookBack, version); err != nil {
		return nil, abi.StatusBadLookBackInput
	}
	if err := handleAll(learn); err != nil {
		return abi.AppendLookBackError(nil, blameSource(err)), abi.StatusLookBackFailed
	}
	return nil, 0
}
