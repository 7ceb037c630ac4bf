import type { AggregateType } from "../cdr/type-model.js";
import { wstringFormOf } from "../cdr/variant.js";
import { standardQos } from "../qos/entity-qos.js";
import { DISALLOW_TYPE_COERCION, type TypeConsistencyEnforcementQosPolicy } from "../qos/policies.js";
import { LOCAL_PRODUCT, type Product } from "../rtps/vendors/products.js";
import { firstDifference } from "./assignability.js";
import { NEUTRAL_DIALECT } from "./dialects.js";
import { both, type Pair, REMEDIES } from "./difference.js";
import type { TypeIds } from "./type-information.js";
import { areEquivalent } from "./type-objects.js";

const quoted = ({ name }: AggregateType) => JSON.stringify(name);

/** What is known of an endpoint's type. Only an endpoint of this process has a `localType`. */
interface TypedEndpoint {
  readonly peer: { readonly traits: { readonly product: Product } };
  readonly data: { readonly typeIds?: TypeIds; readonly localType?: { readonly model: AggregateType } };
}

/**
 * Whether two types with one minimal hash may still differ in their samples. Between `dcps` participants, the form of
 * a `wstring` goes by the type's name, which that hash leaves out.
 */
export function mayDifferInWstrings(...endpoints: Pair<TypedEndpoint>): boolean {
  return (
    endpoints[0].data.typeIds?.complete !== endpoints[1].data.typeIds?.complete &&
    endpoints.every(({ peer, data }) => peer.traits.product === LOCAL_PRODUCT && data.typeIds?.complete) &&
    endpoints.some(({ data }) => data.localType && wstringFormOf(data.localType.model))
  );
}

/** Explains why a reader cannot match a writer whose minimal hash differs. Returns undefined if it can. */
export function explainEndpointTypes(
  types: Pair<AggregateType>,
  consistency: TypeConsistencyEnforcementQosPolicy,
  isXcdr2: boolean,
): string | undefined {
  let cause = firstDifference(types, consistency, isXcdr2)?.describe(["for the writer", "for the reader"]);
  if (!cause && consistency.kind === DISALLOW_TYPE_COERCION && !areEquivalent(...types, NEUTRAL_DIALECT)) {
    cause = `they differ in their annotations, typedefs or bases. ${REMEDIES.coercion}`;
  }
  const [written, read] = both(types, quoted);
  return cause && `The writer's type, ${written}, does not match the reader's, ${read}: ${cause}`;
}

/** Explains why a topic is inconsistent: no reader of either type could match the other type, whatever its QoS. */
export function explainTopicTypes(theirs: AggregateType, ours: AggregateType): string | undefined {
  const usual = standardQos("DataReader").type_consistency;
  const lenient = { ...usual, ignore_member_names: true };
  if (!firstDifference([theirs, ours], lenient, true) || !firstDifference([ours, theirs], lenient, true))
    return undefined;
  const cause = firstDifference([theirs, ours], usual, true)?.describe(["there", "here"]);
  return `Another participant's type, ${quoted(theirs)}, does not match ours, ${quoted(ours)}: ${cause}`;
}
