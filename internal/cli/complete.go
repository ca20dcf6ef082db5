package cli

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/agent-reach/reach/transport/wire"
)

// completionTimeout is how long the Tab key may keep a shell waiting.
const completionTimeout = time.Second

var (
	placeholder = regexp.MustCompile(`[A-Z_]{2,}`)
	// plainName is what a shell can take without quoting. Other people choose these names.
	plainName = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_.:@/+-]*$`)
)

// nameSource lists candidates. service is the one named so far, if any. An error only means fewer of them.
type nameSource func(s *session, service string) []string

// sourceFor returns the source for a placeholder of a usage line or for a flag's name, or nil.
func sourceFor(word string) nameSource {
	switch word {
	case "SERVICE", "service":
		return fromCatalog(func(e wire.ServiceEntry) []string { return []string{e.Service} })
	case "OPERATION", "op":
		return fromCatalog(func(e wire.ServiceEntry) []string { return e.Operations })
	case "version":
		return fromCatalog(func(e wire.ServiceEntry) []string { return []string{e.Version} })
	case "region":
		return fromHub(wire.MethodFederationStatus, func(r wire.FederationStatus) []string {
			return pluck(r.Regions, func(region wire.RegionStatus) string { return region.Region })
		})
	case "SET":
		return fromHub(wire.MethodPolicyShow, func(r wire.RuleSets) []string {
			return pluck(r.Sets, func(set wire.ShownRules) string { return set.Name })
		})
	case "APPROVAL_ID":
		return fromHub(wire.MethodApprovals, func(r wire.ApprovalList) []string {
			return pluck(r.Approvals, func(a wire.Approval) string { return a.ID })
		})
	case "SECRET_ID":
		return fromHub(wire.MethodSecretList, func(r wire.SecretList) []string {
			return pluck(r.Secrets, func(secret wire.SecretInfo) string { return secret.ID })
		})
	case "NAME", "from", "caller":
		return func(s *session, _ string) []string {
			all, _ := listIdentities(s)
			return pluck(all.Identities, func(i wire.IdentityStatus) string { return i.Name })
		}
	case "role":
		return func(*session, string) []string { return []string{"agent", "approver", "auditor", "admin"} }
	}
	return nil
}

func fromCatalog(names func(wire.ServiceEntry) []string) nameSource {
	return func(s *session, service string) (all []string) {
		listed, _ := listServices(s, wire.ListQuery{})
		for _, entry := range listed.Services {
			if service == "" || entry.Service == service {
				all = append(all, names(entry)...)
			}
		}
		return all
	}
}

func fromHub[Result any](method string, names func(Result) []string) nameSource {
	return func(s *session, _ string) []string {
		result, _ := ask[Result](s, method, struct{}{})
		return names(result)
	}
}

func pluck[Item any](items []Item, name func(Item) string) (names []string) {
	for _, item := range items {
		names = append(names, name(item))
	}
	return names
}

// placeholders returns the words that stand for arguments in a usage line, up to its first flag.
func placeholders(cmd *cobra.Command) []string {
	arguments, _, _ := strings.Cut(cmd.Use, "-")
	return placeholder.FindAllString(arguments, -1)
}

// addCompletions has the arguments and flags of all client commands completed, by what their help calls them.
func addCompletions(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		addCompletions(sub)
	}
	if cmd.Flag("creds") != nil {
		(&session{Command: cmd}).addCompletion()
	}
}

func (s *session) addCompletion() {
	s.ValidArgsFunction = func(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		words, at := placeholders(s.Command), len(s.given(args))
		if at >= len(words) || sourceFor(words[at]) == nil {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return s.completer(words[at])(s.Command, args, typed)
	}
	s.Flags().VisitAll(func(flag *pflag.Flag) {
		if kind, _ := pflag.UnquoteUsage(flag); kind == "folder" {
			_ = s.MarkFlagDirname(flag.Name) // fails only if there is no such flag
		} else if sourceFor(flag.Name) != nil {
			_ = s.RegisterFlagCompletionFunc(flag.Name, s.completer(flag.Name)) // likewise
		}
	})
}

// given returns the arguments so far, with the flags that stand in for some.
func (s *session) given(args []string) []string {
	if words := placeholders(s.Command); len(words) > 0 && words[0] == "SERVICE" {
		return withFlags(s.Command, args, []string{"service", "op"})
	}
	return args
}

func (s *session) completer(word string) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmp.Or(s.Context(), context.Background()), completionTimeout)
		defer cancel()
		s.SetContext(ctx)
		s.credsDir, s.hubs = s.Flag("creds").Value.String(), s.Flag("hub").Value.String()
		defer s.close()
		var service string
		if given := s.given(args); len(given) > 0 && !strings.EqualFold(word, "service") {
			service = given[0]
		}
		names := slices.DeleteFunc(sourceFor(word)(s, service), func(name string) bool {
			return !strings.HasPrefix(name, typed) || !plainName.MatchString(name)
		})
		return slices.Compact(slices.Sorted(slices.Values(names))), cobra.ShellCompDirectiveNoFileComp
	}
}
