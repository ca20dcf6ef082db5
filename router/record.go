package router

import (
	"cmp"
	"strings"
	"time"

	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/transport/wire"
)

const statusOK = "ok"

// finish records the call and gives its outcome the call's ids.
func (f *flight) finish(err *wire.Error) (wire.Reply, error) {
	call, record := f.call, &f.record
	record.Cost = time.Since(record.Time)
	record.RequestID, record.TraceID, record.Forwarded = call.RequestID, call.TraceID, f.forwarded
	record.To, record.Operation, record.Capability, record.Version = call.Service, call.Operation, call.Capability, call.Version
	record.Intent, record.Via, record.Payload = call.Intent, call.Via, call.Payload
	if call.Caller != nil {
		record.From = call.Caller.NameIn(f.Region)
	}
	known := ""
	if t := f.target; t != nil {
		known = t.definition.Service
		record.To, record.Operation, record.Capability, record.Version = known, t.Name, t.SharedID, t.definition.Version
		record.Intent, record.Sample = cmp.Or(call.Intent, t.Intent), t.sample
	}
	if err == nil {
		record.Status, record.Response = statusOK, f.reply.Response
		record.To, record.Version = f.reply.Service, f.reply.Version
	} else {
		if f.repeats > 0 && err.Executed == wire.No {
			err.Executed = wire.Unknown // An earlier attempt may have run.
		}
		record.Status, record.Executed, record.Detail = string(err.Reason), string(err.Executed), auditDetail(err)
	}
	f.Audit.Write(record)
	f.Metrics.Observe(known, record.Status, record.Cost)

	if err != nil {
		err.TraceID, err.RequestID, err.Region = call.TraceID, call.RequestID, cmp.Or(err.Region, f.Region)
		// Only this hub's own word that it is leaving is passed to the sender.
		err.Declined = call.Refusal != nil && call.Refusal.Declined
		return wire.Reply{}, err
	}
	f.reply.TraceID, f.reply.RequestID = call.TraceID, call.RequestID
	return f.reply, nil
}

// auditDetail leaves out what a provider or an adapter wrote, which may quote the payload.
func auditDetail(err *wire.Error) string {
	if err.Reason == wire.AgentError || err.Status != 0 {
		return ""
	}
	if ours, _, quotes := strings.Cut(err.Message, adapterSays); quotes {
		return ours
	}
	return err.Message
}

// noteAttempt adds an attempt that began at start to the call's record.
func (f *flight) noteAttempt(attempt audit.Attempt, start time.Duration, err *wire.Error) {
	attempt.Start, attempt.Cost, attempt.Status = start, f.elapsed()-start, statusOK
	if err != nil {
		attempt.Status = string(err.Reason)
	}
	f.record.Attempts = append(f.record.Attempts, attempt)
}
