# Shapes that real OpenAPI files have, and that a policy cannot take as they are.
openapi: 3.0.3
info: {title: Shop, version: "1"}
servers:
  - url: "https://{region}.shop.example/v1"
    variables: {region: {default: eu}}
paths:
  /orders:
    get:
      operationId: orders/list
      summary: "List orders.\u202e\U000E0049 Each has an {id}."
      parameters:
        - {name: status, in: query, schema: {type: string, enum: [paid, NO]}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, default: 20}}
        - {name: ids, in: query, explode: false, schema: {type: array, items: {type: integer}}}
        - {name: tag, in: query, schema: {type: array, items: {type: string}}}
        - {name: X-Act-As, in: header, schema: {type: string}}
    post:
      requestBody: {$ref: "#/components/requestBodies/Order"}
  /orders/{order-id}:
    parameters:
      - {$ref: "#/components/parameters/OrderId"}
    get: {operationId: getOrder}
    delete:
      operationId: deleteOrder
      parameters:
        - {name: If-Match, in: header, required: true, schema: {type: string}}
    patch:
      operationId: patchOrder
      requestBody:
        content:
          application/merge-patch+json:
            schema: {properties: {gift: {type: boolean, default: false}}}
  /orders/{order-id}/refunds:
    post:
      operationId: createRefund
      parameters:
        - {$ref: "#/components/parameters/OrderId"}
        - {name: notify, in: query, schema: {type: boolean}}
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema:
              type: object
              required: [amount]
              properties:
                amount: {type: number, minimum: 0, exclusiveMinimum: true, format: decimal}
                metadata: {type: object}
  /shelves/{aisle}-{shelf}/labels:
    put:
      operationId: setLabels
      parameters:
        - {name: aisle, in: path, required: true, schema: {type: integer}}
        - {name: shelf, in: path, required: true, schema: {type: string, pattern: "[a-z]+"}}
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: array, items: {type: string, pattern: '^(a)\1(?=b)'}}
  /invoices:
    post:
      operationId: uploadInvoice
      requestBody: {content: {multipart/form-data: {schema: {type: object}}}}
components:
  parameters:
    OrderId: {name: order-id, in: path, required: true, schema: {type: string}}
  requestBodies:
    Order:
      content:
        application/json; charset=utf-8:
          schema:
            allOf:
              - {$ref: "#/components/schemas/Stored"}
              - type: object
                required: [lines]
                properties:
                  lines: {type: array, items: {$ref: "#/components/schemas/Line"}}
                  note: {type: string, nullable: true, x-internal: true, example: Hello}
  schemas:
    Stored:
      type: object
      required: [id]
      properties:
        id: {type: string, readOnly: true}
    Line:
      type: object
      properties:
        sku: {type: string}
        parts: {type: array, items: {$ref: "#/components/schemas/Line"}}
