# Two programmed versions of a shop's help desk, of which the second is worse. It needs no model or key:
#     snakemake --config run=assistant
#     manyturn compare assistant v1 v2
evidence: simulated

models:
  v1:
    python: "params.demo.support:v1"
    tools: &tools
      cancel_order:
        description: Cancel one of the customer's orders.
        parameters: {type: object, properties: {order: {type: integer}}, required: [order]}
        answer: Cancelled.
  v2: {python: "params.demo.support:v2", tools: *tools}

studies:
  assistant:
    role: params/demo/support.yaml
    targets: [v1, v2]
    per_rule: 50
    turns: 30
