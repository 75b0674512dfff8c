# Clusters hold these names, so the hashes are spelt out.
a name that no Service could have is made valid with a hash:
  - objects:
      Gateway shop.example.com: &gateway
        spec: {gatewayClassName: portico, listeners: [{name: http, protocol: HTTP, port: 80}]}
      Gateway 1st: *gateway
    expect:
      Service shop-example-com-portico-bda3270f /spec/selector: {gateway.networking.k8s.io/gateway-name: shop.example.com}
      Service gw-1st-portico-e145afd8 /spec/selector: {gateway.networking.k8s.io/gateway-name: 1st}

a long name is cut to 63 characters, as is its label:
  - objects:
      Gateway a-gateway-whose-name-is-longer-than-any-label-value-or-service-name: *gateway
    expect:
      Service a-gateway-whose-name-is-longer-than-any-label-value-or-5a4250f9 /spec/selector:
        gateway.networking.k8s.io/gateway-name: a-gateway-whose-name-is-longer-than-any-label-value-or-85a690ca

a StatefulSet's name leaves room for its pods' labels:
  - class: {pools: [{name: a-pool-whose-name-would-fit-a-deployments-name, kind: StatefulSet}]}
    expect: {StatefulSet web-portico-a-pool-whose-name-would-fit-a-d-be81caf2 /kind: StatefulSet}
