package wire

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Conditions must all hold. They are written as {FIELD: TEST, …} or as a list of
// such objects. A test is a value, a list of values, "OPERATOR VALUE",
// {OPERATOR: VALUE, …}, or an object that continues the field's path.
type Conditions []Condition

// MarshalJSONTo writes [{FIELD: {OPERATOR: [VALUE…]}}…], which reads back the same.
func (c Conditions) MarshalJSONTo(encoder *jsontext.Encoder) error {
	list := make([]map[string]map[Operator][]Operand, len(c))
	for i, condition := range c {
		list[i] = map[string]map[Operator][]Operand{condition.Field: {condition.Operator: condition.Values}}
	}
	return json.MarshalEncode(encoder, list)
}

// UnmarshalJSONFrom reads any of the spellings.
func (c *Conditions) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	*c = nil
	if decoder.PeekKind() != '[' {
		return c.readObject(decoder, "")
	}
	return eachInside(decoder, func() error { return c.readObject(decoder, "") })
}

// eachInside enters an object or array, and calls read until it is at its end.
func eachInside(decoder *jsontext.Decoder, read func() error) error {
	_, err := decoder.ReadToken()
	for err == nil && decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
		err = read()
	}
	if err == nil {
		_, err = decoder.ReadToken()
	}
	return err
}

func (c *Conditions) readObject(decoder *jsontext.Decoder, field string) error {
	if decoder.PeekKind() != '{' {
		return errors.New("expected fields and their values, such as {service: shipping}; {} matches every call")
	}
	before := len(*c)
	err := eachInside(decoder, func() error {
		token, err := decoder.ReadToken()
		if err != nil {
			return err
		}
		key := token.String()
		if field == "" {
			return c.readTest(decoder, key)
		}
		if operator := OperatorNamed(key); operator != "" && field != "payload" && field != "policy_hint" {
			return c.readValues(decoder, field, operator)
		}
		return c.readTest(decoder, field+"."+key)
	})
	if err == nil && field != "" && len(*c) == before {
		return errors.New("this compares nothing; give a value")
	}
	return err
}

func (c *Conditions) readTest(decoder *jsontext.Decoder, field string) error {
	if field == "" {
		return errors.New("a field needs a name")
	}
	switch decoder.PeekKind() {
	case '{':
		return c.readObject(decoder, field)
	case 'n':
		return errors.New(`the value is missing; if it starts with ! or *, put it in quotes, and for null write {"==": null}`)
	case '"':
		token, err := decoder.ReadToken()
		if err == nil {
			*c = append(*c, shorthand(field, token.String()))
		}
		return err
	}
	return c.readValues(decoder, field, OpIs)
}

func (c *Conditions) readValues(decoder *jsontext.Decoder, field string, operator Operator) error {
	condition := Condition{Field: field, Operator: operator}
	read := func() error {
		var operand Operand
		err := operand.UnmarshalJSONFrom(decoder)
		condition.Values = append(condition.Values, operand)
		return err
	}
	var err error
	if decoder.PeekKind() == '[' {
		err = eachInside(decoder, read)
	} else {
		err = read()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", field, err)
	}
	*c = append(*c, condition)
	return nil
}
