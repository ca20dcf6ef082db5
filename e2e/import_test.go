package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/transport/wire"
)

const importedShop = `
openapi: 3.0.3
servers: [{url: "https://shop.invalid/v1"}]
security: [{key: []}]
paths:
  /items/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    get:
      summary: first
      summary: repeated
      parameters: [{name: id, in: query, schema: {type: integer}}, {name: token, in: query, required: true}]
    put:
      operationId: replace item
      requestBody: {content: {application/json: {schema: {properties: {id: {type: integer}}}}}}
    patch:
      operationId: rename
      parameters: [{name: dry, in: query, schema: {type: boolean}}]
      requestBody: {content: {application/json: {schema: {properties: {name: {type: string, nullable: true}}}}}}
    trace: {}
  /items:
    post:
      operationId: add
      requestBody: {required: true, content: {application/json: {schema: {type: array, items: {type: integer}}}}}
  /login:
    post:
      operationId: login
      requestBody: {content: {application/x-www-form-urlencoded: {schema: {properties: {user: {type: string}}}}}}
  /logo:
    get: {operationId: logo, responses: {200: {content: {image/png: {}}}}}
components: {securitySchemes: {key: {type: apiKey, in: query, name: token}}}
`

const importedSwagger = `{"swagger":"2.0","securityDefinitions":{"key":{"type":"apiKey","in":"cookie","name":"token"}},"paths":{"/items":{
"get":{"operationId":"list","parameters":[{"name":"a","in":"query","type":"array","items":{"type":"integer"}},
  {"name":"b","in":"query","type":"array","collectionFormat":"multi"},{"name":"c","in":"query","type":"array","collectionFormat":"tsv"}]},
"put":{"operationId":"put","parameters":[{"name":"item","in":"body","schema":{"$ref":"#/definitions/Item"}}]},
"post":{"operationId":"upload","parameters":[{"name":"f","in":"formData","type":"file"}]}}},
"definitions":{"Item":{"properties":{"n":{"type":"integer","x-nullable":true}}}}}`

func TestImportedOperationsBecomeTheDocumentsRequests(t *testing.T) {
	const secret = "s3cret-key+1"
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		cookie, err := r.Cookie("token")
		switch {
		case r.URL.Path == "/swagger.json":
			fmt.Fprint(w, importedSwagger)
		case r.URL.Query().Get("token") != secret && (errors.Is(err, http.ErrNoCookie) || cookie.Value != secret):
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/v1/logo":
			w.Header().Set("Content-Type", "image/png")
			fmt.Fprint(w, "\x89PNG")
		default:
			body := io.Reader(r.Body)
			if file, _, err := r.FormFile("f"); err == nil {
				body = file
			} else if len(r.PostForm) > 0 {
				body = strings.NewReader(r.PostForm.Encode())
			}
			content, _ := io.ReadAll(body)
			target, _, _ := strings.Cut(r.RequestURI, "token=")
			fmt.Fprintf(w, "%s %s %s.", r.Method, strings.TrimRight(target, "?&"), strings.ReplaceAll(string(content), `"`, "'"))
		}
	}))
	defer server.Close()
	f := shared(t)
	run := as(t, f.AdminDir("us"))
	for _, service := range []string{"imported", "imported2"} {
		succeed(t, run(secret, "secret", "set", service, "--service", service, "--host", server.URL, "--from-file", "-"))
		t.Cleanup(func() {
			succeed(t, f.CLI(context.Background(), "", "registry", "deregister", "--creds", f.AdminDir("us"), service))
		})
	}
	importAs := func(service string, args ...string) testbed.Output {
		return run("", append([]string{"registry", "import", "--service", service, "--base-url", server.URL + "/v1", "--secret-id", service, "--acl", "importer"}, args...)...)
	}
	dir := t.TempDir()
	document, saved := filepath.Join(dir, "shop.yaml"), filepath.Join(dir, "service.yaml")
	check(t, os.WriteFile(document, []byte("\uFEFF"+strings.ReplaceAll(importedShop, "\n", "\r\n")), 0o600))
	wantText(t, succeed(t, importAs("imported", "--dry-run", "--path", "/log*", document)), "/login  login", "Would import 2 of 2")
	wantText(t, succeed(t, importAs("imported", "--dry-run", "--json", document)), `"capabilities"`)
	succeed(t, importAs("imported", "--dry-run", "-o", saved, document))
	succeed(t, run("", "registry", "register", "-f", saved))
	wantText(t, succeed(t, importAs("imported", document)), "Left out TRACE /items/{id}", "Imported 6 of 7", "Registered imported 1")
	succeed(t, importAs("imported2", server.URL+"/swagger.json"))
	fail(t, importAs("imported", "--tag", "none", document), "matches the filters")
	fail(t, importAs("imported", saved), "no OpenAPI")

	caller := issue(t, f, "us", "importer", wire.Grants{})
	check(t, f.WaitForService(t.Context(), caller, "imported2"))
	call := func(target, payload string) testbed.Output { return as(t, caller)("", "call", target, payload) }
	for _, c := range [][3]string{
		{"imported.get_items_id", `{"id":"a/b c?x#y","query_id":7}`, "GET /v1/items/a%2Fb%20c%3Fx%23y?id=7 ."},
		{"imported.replace_item", `{"id":"a","body":{"id":2}}`, "PUT /v1/items/a {'id':2}."},
		{"imported.rename", `{"id":"a","dry":true,"name":null}`, "PATCH /v1/items/a?dry=true {'name':null}."},
		{"imported.add", `{"body":[1,2]}`, "POST /v1/items [1,2]."},
		{"imported.login", `{"user":"a b"}`, "POST /v1/login user=a+b."},
		{"imported.logo", `{}`, "iVBORw=="},
		{"imported2.list", `{"a":[1,2],"b":[3,4],"c":[5,6]}`, "?a=1,2&b=3&b=4&c=5%096 ."},
		{"imported2.put", `{"n":null}`, "PUT /v1/items {'n':null}."},
		{"imported2.upload", `{"f":{"base64":"aGk="}}`, "POST /v1/items hi."},
	} {
		wantText(t, succeed(t, call(c[0], c[1])), c[2])
	}
	before := requests.Load()
	for _, payload := range []string{`{"id":".."}`, `{}`, `{"id":"a","token":"mine"}`} {
		fail(t, call("imported.get_items_id", payload), "invalid_payload")
	}
	if requests.Load() != before {
		t.Error("a refused call was sent")
	}
}
