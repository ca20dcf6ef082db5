package reach

import "time"

// Option says more about an operation made by [Func] or [RawFunc].
type Option func(*Capability)

// WithDescription tells people, models and search what the operation does.
func WithDescription(text string) Option { return func(c *Capability) { c.Description = text } }

// WithCapability gives the operation a shared id, by which callers can ask without naming a service.
func WithCapability(id string) Option { return func(c *Capability) { c.SharedID = id } }

// WithIntent tells policy what calls of the operation are for.
func WithIntent(intent string) Option { return func(c *Capability) { c.Intent = intent } }

// WithTimeout bounds each attempt, in place of the service's timeout. [Progress] restarts it.
func WithTimeout(d time.Duration) Option { return func(c *Capability) { c.Timeout = Duration(d) } }

// WithSchema gives the payload's JSON Schema, in place of the derived one.
func WithSchema(schema JSON) Option { return func(c *Capability) { c.Schema = schema } }

// WithOutputSchema gives the response's JSON Schema, in place of the derived one.
func WithOutputSchema(schema JSON) Option { return func(c *Capability) { c.OutputSchema = schema } }

// Idempotent lets a hub repeat a call that may have run.
func Idempotent() Option { return func(c *Capability) { c.Idempotent = true } }

// Once runs the operation at most once for each caller and [Call.IdempotencyKey].
func Once() Option { return func(c *Capability) { c.Once = true } }

// Sensitive counts calls towards their caller's risk score, so that they need approval when it is high.
func Sensitive() Option { return func(c *Capability) { c.Sensitive = true } }
