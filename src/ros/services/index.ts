export { createServiceClient, type ServiceClient } from "./service-client.js";
export { createServiceServer, type ServiceHandler, type ServiceServer } from "./service-server.js";
