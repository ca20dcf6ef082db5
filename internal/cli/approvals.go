package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/cli/display"
	"github.com/agent-reach/reach/transport/wire"
)

func approvalsCommand() *cobra.Command {
	return group("approvals", "Grant or refuse calls that wait for a person",
		approvalsListCommand(), approvalsApproveCommand(), approvalsDenyCommand())
}

func approvalsListCommand() *cobra.Command {
	var query wire.ApprovalQuery
	cmd := &cobra.Command{
		Use:   "list",
		Short: "Show the region's approvals, pending ones first",
		Long: `Show the approvals of the hub's region, with the start of each payload. Fields
that the service redacts are withheld. This needs the approver or admin role.`,
		Example: "  reach approvals list --caller checkout",
		Args:    arguments(0, 0),
	}
	cmd.Flags().StringVar(&query.Caller, "caller", "", "show only the calls of this `identity`")
	return clientCommand(cmd, func(s *session, _ []string) error {
		list, err := ask[wire.ApprovalList](s, wire.MethodApprovals, query)
		if err != nil {
			return err
		}
		return show(cmd, list, func(w io.Writer) { describeApprovals(w, list) })
	})
}

func describeApprovals(w io.Writer, list wire.ApprovalList) {
	if len(list.Approvals) == 0 {
		say(w, "No call is waiting for approval.")
		return
	}
	table := display.NewTable("ID", "STATE", "CALLER", "OPERATION", "RULE", "TOTP", "AGE", "PAYLOAD")
	for _, a := range list.Approvals {
		age := max(time.Since(a.Opened), 0).Round(time.Second)
		table.Add(a.ID, a.State, a.Caller, a.Service+"."+a.Operation, a.Rule, a.MFA, age, approvalPreview(a))
	}
	table.Print(w)
	if list.More > 0 {
		say(w, "%d more are not shown; narrow the list with --caller.", list.More)
	}
}

func approvalPreview(a wire.Approval) string {
	if a.Omitted > 0 {
		return fmt.Sprintf("[cut: %d more bytes] %s…", a.Omitted, a.Preview)
	}
	return a.Preview
}

func approvalsApproveCommand() *cobra.Command {
	var verdict wire.ApprovalVerdict
	cmd := &cobra.Command{
		Use:   "approve APPROVAL_ID",
		Short: "Let a waiting call through, once",
		Long: `Grant an approval. Its caller may then repeat the same call, once, within 15
minutes. This needs the approver or admin role, and nobody decides on their own call.`,
		Example: `  reach approvals approve k3v7q2m5xw4a
  reach approvals approve k3v7q2m5xw4a --code 492039`,
	}
	cmd.Flags().StringVar(&verdict.Code, "code", "", "your current TOTP `code`, which a require_mfa rule needs")
	return verdictCommand(cmd, wire.MethodApprove, &verdict, "Approved %s: %s may call %s.%s once with this payload, until %s.")
}

func approvalsDenyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "deny APPROVAL_ID",
		Short: "Refuse a waiting call, or take back an approval",
		Long: `Deny an approval that is pending, or granted and not yet spent. For 15 minutes the
same call is answered permission_denied. This needs the approver or admin role.`,
		Example: "  reach approvals deny k3v7q2m5xw4a",
	}
	return verdictCommand(cmd, wire.MethodDeny, new(wire.ApprovalVerdict), "Denied %s: %s may not call %s.%s with this payload until %s.")
}

// verdictCommand makes cmd decide on an approval. The sentence takes its id, caller, service, operation and expiry.
func verdictCommand(cmd *cobra.Command, method string, verdict *wire.ApprovalVerdict, sentence string) *cobra.Command {
	cmd.Args = arguments(1, 1)
	return clientCommand(cmd, func(s *session, args []string) error {
		verdict.ID = args[0]
		a, err := ask[wire.Approval](s, method, verdict)
		if err != nil {
			return err
		}
		return show(cmd, a, func(w io.Writer) {
			say(w, sentence, a.ID, a.Caller, a.Service, a.Operation, a.Expires.Local().Format("15:04:05 MST"))
			say(w, "  %s", approvalPreview(a))
		})
	})
}
