metadata description = 'The pool of dynamic sessions in which repositories\' commands run. See infra/README.md.'

@description('Lower-case letters and digits, starting with a letter.')
@minLength(3)
@maxLength(32)
param name string
param location string
param tags object

@description('A Container Apps environment with workload profiles.')
param environmentId string
param registryName string

@description('Built from infra/sandbox/Dockerfile. It must be in the registry already.')
param image string

@description('The identity of the service, which is the only one that may use the sessions.')
param executorPrincipalId string

@description('A run holds one session from its first command until it ends. Further runs wait.')
@minValue(1)
param maxSessions int = 20

@description('Sessions kept started, so that a first command need not wait. They keep a dedicated machine on the bill.')
// Azure refuses 0 for a custom container, though its schema allows it.
@minValue(1)
param readySessions int = 1

@description('Without it, no command has the network, and a setup that installs packages fails.')
param allowEgress bool = true

@description('Without it, every command has whatever network the pool has, and can read protected files.')
param confineCommands bool = true

var sessionExecutor = subscriptionResourceId(
  'Microsoft.Authorization/roleDefinitions',
  '0fb8eba5-a2bb-4abe-b1c1-49dfad359bb0'
)

resource registry 'Microsoft.ContainerRegistry/registries@2023-07-01' existing = {
  name: registryName
}

module makesPuller 'sandbox-puller.bicep' = {
  params: { name: '${name}-pull', location: location, tags: tags, registryName: registryName }
}

resource puller 'Microsoft.ManagedIdentity/userAssignedIdentities@2024-11-30' existing = {
  name: '${name}-pull'
}

resource pool 'Microsoft.App/sessionPools@2025-07-01' = {
  name: name
  location: location
  tags: tags
  identity: {
    type: 'UserAssigned'
    userAssignedIdentities: { '${puller.id}': {} }
  }
  properties: {
    environmentId: environmentId
    poolManagementType: 'Dynamic'
    containerType: 'CustomContainer'
    // 'None' keeps the identity for pulling the image, and out of the sessions.
    managedIdentitySettings: [{ identity: puller.id, lifecycle: 'None' }]
    scaleConfiguration: { maxConcurrentSessions: maxSessions, readySessionInstances: readySessions }
    dynamicPoolConfiguration: {
      lifecycleConfiguration: { lifecycleType: 'Timed', cooldownPeriodInSeconds: 900 }
    }
    sessionNetworkConfiguration: { status: allowEgress ? 'EgressEnabled' : 'EgressDisabled' }
    customContainerTemplate: {
      registryCredentials: { server: registry.properties.loginServer, identity: puller.id }
      ingress: { targetPort: 8080 }
      containers: [
        {
          name: 'runner'
          image: image
          resources: { cpu: 2, memory: '4Gi' }
          env: [{ name: 'SIXPHASE_SANDBOX', value: confineCommands ? 'auto' : 'none' }]
        }
      ]
    }
  }
  dependsOn: [makesPuller]
}

resource usesSessions 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  name: guid(pool.id, executorPrincipalId, sessionExecutor)
  scope: pool
  properties: {
    roleDefinitionId: sessionExecutor
    principalId: executorPrincipalId
    principalType: 'ServicePrincipal'
  }
}

output poolEndpoint string = pool.properties.poolManagementEndpoint
