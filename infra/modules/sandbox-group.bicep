metadata description = 'The group of microVMs in which repositories\' commands run. See infra/README.md.'

@minLength(2)
@maxLength(32)
param name string
param location string
param tags object
param pullerName string

@description('The identity of the service, which is the only one that may make and use sandboxes.')
param ownerPrincipalId string

var dataOwner = subscriptionResourceId('Microsoft.Authorization/roleDefinitions', 'c24cf47c-5077-412d-a19c-45202126392c')

resource puller 'Microsoft.ManagedIdentity/userAssignedIdentities@2024-11-30' existing = {
  name: pullerName
}

// The group has no size, image or limits. The service gives those to each sandbox that it makes.
resource group 'Microsoft.App/sandboxGroups@2026-07-01' = {
  name: name
  location: location
  tags: tags
  // Azure takes an identity here, though the published schema leaves it out.
  #disable-next-line BCP187
  identity: { type: 'UserAssigned', userAssignedIdentities: { '${puller.id}': {} } }
  properties: {}
}

resource usesSandboxes 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  name: guid(group.id, ownerPrincipalId, dataOwner)
  scope: group
  properties: {
    roleDefinitionId: dataOwner
    principalId: ownerPrincipalId
    principalType: 'ServicePrincipal'
  }
}
