#include "cyclone-types.hpp"

static dds_qos_t* qosOf(const Settings& settings) {
  dds_qos_t* qos = dds_create_qos();
  const bool isReliable = !settings.is("reliability", "best_effort");
  dds_qset_reliability(qos, isReliable ? DDS_RELIABILITY_RELIABLE : DDS_RELIABILITY_BEST_EFFORT, DDS_SECS(30));
  const auto history = settings.has("depth") ? DDS_HISTORY_KEEP_LAST : DDS_HISTORY_KEEP_ALL;
  const int depth = settings.has("depth") ? settings.number("depth") : 1;
  dds_qset_history(qos, history, depth);
  dds_qset_writer_data_lifecycle(qos, false);
  if (settings.is("durability", "transient_local")) {
    dds_qset_durability(qos, DDS_DURABILITY_TRANSIENT_LOCAL);
    // Cyclone keeps for late joiners what this policy says, not what the history does.
    dds_qset_durability_service(qos, 0, history, depth, DDS_LENGTH_UNLIMITED, DDS_LENGTH_UNLIMITED, DDS_LENGTH_UNLIMITED);
  }
  // A writer's or reader's implicit publisher or subscriber takes the partition from here.
  if (settings.has("partition")) dds_qset_partition1(qos, settings.options.at("partition").c_str());
  if (settings.has("deadline")) dds_qset_deadline(qos, DDS_MSECS(settings.number("deadline")));
  if (settings.has("strength")) {
    dds_qset_ownership(qos, DDS_OWNERSHIP_EXCLUSIVE);
    dds_qset_ownership_strength(qos, settings.number("strength"));
  }
  if (settings.has("lease")) {
    const auto kind = settings.is("liveliness", "topic")         ? DDS_LIVELINESS_MANUAL_BY_TOPIC
                      : settings.is("liveliness", "participant") ? DDS_LIVELINESS_MANUAL_BY_PARTICIPANT
                                                                 : DDS_LIVELINESS_AUTOMATIC;
    dds_qset_liveliness(qos, kind, DDS_MSECS(settings.number("lease")));
  }
  return qos;
}

template <typename Sample>
class CycloneEndpoint : public Endpoint {
 public:
  CycloneEndpoint(dds_entity_t participant, const dds_topic_descriptor_t& type, const Settings& settings)
      : participant(participant), type(type) {
    const auto topic = dds_create_topic(participant, &type, settings.topic.c_str(), nullptr, nullptr);
    dds_qos_t* qos = qosOf(settings);
    dds_listener_t* listener = createListener();
    entity = (settings.isWriter ? dds_create_writer : dds_create_reader)(participant, topic, qos, listener);
    require(entity > 0, "Creating the endpoint");
    dds_delete_listener(listener);
    dds_delete_qos(qos);
  }

  ~CycloneEndpoint() override { dds_delete(entity); }

  bool run(const std::string& command, const Seed& seed) override {
    if (command == "assert_writer") return dds_assert_liveliness(entity) == DDS_RETCODE_OK;
    if (command == "assert_participant") return dds_assert_liveliness(participant) == DDS_RETCODE_OK;
    if (command == "flush") return dds_wait_for_acks(entity, DDS_SECS(30)) == DDS_RETCODE_OK;
    const std::map<std::string, decltype(&dds_write)> operations{
        {"write", dds_write}, {"dispose", dds_dispose}, {"unregister", dds_unregister_instance}};
    Sample sample{};
    build(sample, seed);
    const auto result = operations.at(command)(entity, &sample);
    dds_sample_free(&sample, &type, DDS_FREE_CONTENTS);
    return result == DDS_RETCODE_OK;
  }

 private:
  const dds_entity_t participant;
  const dds_topic_descriptor_t& type;
  dds_entity_t entity;

  static dds_listener_t* createListener() {
    const auto matched = [](dds_entity_t, auto status, void*) { report("matched", field("count", status.current_count)); };
    const auto incompatible = [](dds_entity_t, auto status, void*) {
      report("incompatible", field("policy", status.last_policy_id));
    };
    dds_listener_t* listener = dds_create_listener(nullptr);
    dds_lset_publication_matched(listener, matched);
    dds_lset_subscription_matched(listener, matched);
    dds_lset_offered_incompatible_qos(listener, incompatible);
    dds_lset_requested_incompatible_qos(listener, incompatible);
    dds_lset_requested_deadline_missed(listener, [](dds_entity_t, auto, void*) { report("deadline_missed"); });
    dds_lset_liveliness_changed(
        listener, [](dds_entity_t, auto status, void*) { report("liveliness", field("alive", status.alive_count)); });
    dds_lset_data_available(listener, takeAll);
    return listener;
  }

  static void takeAll(dds_entity_t reader, void*) {
    dds_sample_info_t info;
    for (void* loan = nullptr; dds_take(reader, &loan, &info, 1, 1) > 0; loan = nullptr) {
      const auto& sample = *static_cast<Sample*>(loan);
      if (info.valid_data) check(sample);
      if (info.instance_state != DDS_IST_ALIVE) {
        reportNotAlive(keyOf(sample), info.instance_state == DDS_IST_NOT_ALIVE_DISPOSED);
      }
      dds_return_loan(reader, &loan, 1);
    }
  }
};

int main() {
  const auto participant = dds_create_participant(0, nullptr, nullptr);
  require(participant > 0, "Creating the participant");
  serve([&](const Settings& settings) -> Endpoint* {
    const auto& type = settings.type;
    if (type == "Keyed") return new CycloneEndpoint<interop_Keyed>(participant, interop_Keyed_desc, settings);
    if (type == "Rich") return new CycloneEndpoint<interop_Rich>(participant, interop_Rich_desc, settings);
    if (type == "String") return new CycloneEndpoint<RosString>(participant, std_msgs_msg_dds__String__desc, settings);
    if (type == "Mutable") return new CycloneEndpoint<extensible_Mutable>(participant, extensible_Mutable_desc, settings);
    require(type == "Appendable", "Finding " + type);
    return new CycloneEndpoint<extensible_Appendable>(participant, extensible_Appendable_desc, settings);
  });
  dds_delete(participant);
}
