package mcpserver

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/wire"
)

// defaultLevel holds for a session that has not set one.
const defaultLevel = "info"

func levels() []string {
	return []string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}
}

func (r *request) setLevel(ctx context.Context) (jsontext.Value, *fault) {
	level := member(r.params, "level")
	if !slices.Contains(levels(), text(level)) {
		return nil, faultf(codeInvalidParams, "level is one of %s", strings.Join(levels(), ", "))
	}
	if r.session != "" {
		r.pass(ctx, r.session.note(noteLevel, "", level))
	}
	return emptyObject, nil
}

// logLevel is the least level that the client wants to hear of, or empty for none.
func (r *request) logLevel() string {
	if r.stateless {
		return text(member(r.meta, metaLogLevel))
	}
	if level, ok := r.post.levels.Get(r.session); ok {
		return level
	}
	return defaultLevel
}

// progress turns what a provider reports into the notifications that the client has asked for.
func (r *request) progress(isMCP bool) wire.Progress {
	token := member(r.meta, "progressToken")
	if r.send == nil || token == nil && !isMCP {
		return nil
	}
	var reached float64
	return wire.ProgressFunc(func(data jsontext.Value) {
		if log := member(data, "log"); isMCP && log != nil {
			r.log(log)
		} else if token != nil {
			r.send(notification("notifications/progress", advance(&reached, data, isMCP).with("progressToken", token).done()))
		}
	})
}

func (r *request) log(params jsontext.Value) {
	least := slices.Index(levels(), r.logLevel())
	if least >= 0 && slices.Index(levels(), text(member(params, "level"))) >= least {
		r.send(notification("notifications/message", params))
	}
}

// advance makes a notification's params of any report. One that is not shaped like
// [wire.MCPProgress] becomes the message, under a count, since progress must rise.
func advance(reached *float64, data jsontext.Value, isMCP bool) object {
	progress, total := member(data, "progress"), member(data, "total")
	if value, err := strconv.ParseFloat(string(progress), 64); err == nil {
		*reached = value
	} else {
		*reached++
		progress, total = strconv.AppendFloat(nil, *reached, 'f', -1, 64), nil
	}
	params := object{}.with("progress", progress)
	if total.Kind() == '0' {
		params = params.with("total", total)
	}
	if message := member(data, "message"); message.Kind() == '"' {
		return params.with("message", message)
	}
	if isMCP || total != nil {
		return params
	}
	return params.with("message", asText(data))
}
