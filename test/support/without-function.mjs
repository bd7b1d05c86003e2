// Preloaded into the embedded host, which then loses the registration of the function that WITHOUT_FUNCTION names,
// as the Functions host does with AzureWebJobs.NAME.Disabled.

const { set } = Map.prototype;
const lost = process.env.WITHOUT_FUNCTION.toLowerCase();

Map.prototype.set = function (key, value) {
  return key === lost && typeof value === "function" ? this : set.call(this, key, value);
};
