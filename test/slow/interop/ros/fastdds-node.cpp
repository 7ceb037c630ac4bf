// A ROS 2 node as rmw_fastrtps makes it. node.hpp says how it is driven.
#include <fastdds/dds/domain/DomainParticipant.hpp>
#include <fastdds/dds/domain/DomainParticipantFactory.hpp>
#include <fastdds/dds/publisher/DataWriter.hpp>
#include <fastdds/dds/publisher/DataWriterListener.hpp>
#include <fastdds/dds/publisher/Publisher.hpp>
#include <fastdds/dds/subscriber/DataReader.hpp>
#include <fastdds/dds/subscriber/SampleInfo.hpp>
#include <fastdds/dds/subscriber/Subscriber.hpp>
#include <set>

#include "node.hpp"
// One translation unit, because the headers of Fast DDS take most of the time to compile.
#include "wirePubSubTypes.cxx"
#if FASTDDS_VERSION_MAJOR >= 3
#include <fastdds/rtps/common/WriteParams.hpp>

#include "wireTypeObjectSupport.cxx"
namespace rtps = eprosima::fastdds::rtps;

/** ROS 2 announces no type information. */
template <typename Support>
struct Renamed : Support {
  explicit Renamed(const std::string& name) { this->set_name(name); }
  void register_type_object_representation() override {}
};
static bool isWritten(eprosima::fastdds::dds::ReturnCode_t code) { return code == eprosima::fastdds::dds::RETCODE_OK; }
#else
#include "wire.cxx"
namespace rtps = eprosima::fastrtps::rtps;
static const auto RETCODE_OK = eprosima::fastrtps::types::ReturnCode_t::RETCODE_OK;

template <typename Support>
struct Renamed : Support {
  explicit Renamed(const std::string& name) { this->setName(name.c_str()); }
};
static bool isWritten(bool succeeded) { return succeeded; }
#endif

using namespace eprosima::fastdds::dds;

const Channel RPC_REQUESTS{"Add_Request", "wire::Request"};
const Channel RPC_REPLIES{"Add_Reply", "wire::Response"};

template <typename Support>
Topic* createTopic(DomainParticipant* participant, const Channel& channel) {
  TypeSupport(new Renamed<Support>(channel.type)).register_type(participant);
  Topic* topic = participant->create_topic(channel.topic, channel.type, TOPIC_QOS_DEFAULT);
  require(topic, "Creating " + channel.topic);
  return topic;
}

template <typename Qos>
Qos reliableQos(DurabilityQosPolicyKind durability, int depth, const std::string& userData) {
  Qos qos;
  qos.reliability().kind = RELIABLE_RELIABILITY_QOS;
  qos.durability().kind = durability;
  qos.history().depth = depth;
  qos.data_sharing().off();
  qos.user_data().data_vec({userData.begin(), userData.end()});
  return qos;
}

template <typename Sample, typename Handle>
void takeEach(DataReader* reader, Handle handle) {
  Sample sample;
  for (SampleInfo info; reader->take_next_sample(&sample, &info) == RETCODE_OK;) {
    if (info.valid_data) handle(sample, info);
  }
}

class Service : DataWriterListener {
 public:
  DataReader* reader;
  DataWriter* writer;

  Service(DomainParticipant* participant, const Settings& settings) : isRos(settings.convention != "rpc") {
    Topic* requests = createTopic<wire::RequestPubSubType>(participant, isRos ? REQUESTS : RPC_REQUESTS);
    Topic* replies = createTopic<wire::ResponsePubSubType>(participant, isRos ? REPLIES : RPC_REPLIES);
    const bool isServer = settings.isServer;
    const auto readerQos =
        reliableQos<DataReaderQos>(VOLATILE_DURABILITY_QOS, SERVICE_DEPTH, settings.typeHash(isServer ? REQUESTS : REPLIES));
    const auto writerQos =
        reliableQos<DataWriterQos>(VOLATILE_DURABILITY_QOS, SERVICE_DEPTH, settings.typeHash(isServer ? REPLIES : REQUESTS));
    reader = participant->create_subscriber({})->create_datareader(isServer ? requests : replies, readerQos);
    writer = participant->create_publisher({})->create_datawriter(isServer ? replies : requests, writerQos, this);
    require(reader && writer, "Creating the endpoints");
  }

  ~Service() override { writer->set_listener(nullptr); }

  /** The client must have matched as many reply writers as request readers. */
  bool isAvailable() {
    SubscriptionMatchedStatus writers;
    reader->get_subscription_matched_status(writers);
    std::lock_guard<std::mutex> lock(mutex);
    return !readers.empty() && readers.size() == size_t(writers.current_count);
  }

  void call(int64_t a, int64_t b) {
    wire::Request request;
    request.a(a);
    request.b(b);
    rtps::WriteParams parameters;
    if (isRos) parameters.related_sample_identity().writer_guid() = reader->guid();
    require(isWritten(writer->write(&request, parameters)), "Sending a request");
  }

  void takeReplies() {
    takeEach<wire::Response>(reader, [&](const auto& reply, const SampleInfo& info) {
      const auto& related = info.related_sample_identity;
      const bool isOwn = related.writer_guid() == writer->guid() || (isRos && related.writer_guid() == reader->guid());
      if (!isOwn) return report("foreign");
      report("reply", field("call", related.sequence_number().to64long()) + field("sum", reply.sum()));
    });
  }

  void takeRequests() {
    takeEach<wire::Request>(reader, [&](const auto& request, const SampleInfo& info) {
      rtps::WriteParams parameters;
      parameters.related_sample_identity(info.sample_identity);
      auto& client = parameters.related_sample_identity().writer_guid();
      const auto& named = info.related_sample_identity.writer_guid();
      if (isRos && named != rtps::GUID_t::unknown()) client = named;
      // RTPS 2.5 §9.3.1.2: the kind of a reader's entity id has this bit.
      const bool isReader = client.entityId.value[3] & 0x04;
      if (isReader && !waitFor(READER_WAIT, [&] { return isMatched(client); })) return report("unanswered");
      wire::Response reply;
      reply.sum(request.a() + request.b());
      require(isWritten(writer->write(&reply, parameters)), "Sending a reply");
      report("request", field("a", request.a()) + field("b", request.b()));
    });
  }

 private:
  const bool isRos;
  std::mutex mutex;
  std::set<rtps::GUID_t> readers;

  bool isMatched(const rtps::GUID_t& guid) {
    std::lock_guard<std::mutex> lock(mutex);
    return readers.count(guid);
  }

  void on_publication_matched(DataWriter*, const PublicationMatchedStatus& status) override {
    const auto guid = rtps::iHandle2GUID(status.last_subscription_handle);
    std::lock_guard<std::mutex> lock(mutex);
    if (status.current_count_change > 0) readers.insert(guid);
    else readers.erase(guid);
  }
};

template <typename Gid>
std::string textOf(const Gid& gid) { return hex(gid.data().data(), gid.data().size()); }

template <typename Gid>
std::string listOf(const std::vector<Gid>& gids) {
  std::string text;
  for (const auto& gid : gids) text += textOf(gid) + " ";
  return text;
}

/** Announces the node, and runs it. */
template <typename Support, typename Gid>
void run(DomainParticipant* participant, const Settings& settings) {
  using Graph = typename Support::type;
  Topic* topic = createTopic<Support>(participant, GRAPH);
  const auto writerQos = reliableQos<DataWriterQos>(TRANSIENT_LOCAL_DURABILITY_QOS, 1, settings.typeHash(GRAPH));
  auto readerQos = reliableQos<DataReaderQos>(TRANSIENT_LOCAL_DURABILITY_QOS, 1, settings.typeHash(GRAPH));
  readerQos.history().kind = KEEP_ALL_HISTORY_QOS;
  DataWriter* writer = participant->create_publisher({})->create_datawriter(topic, writerQos);
  DataReader* reader = participant->create_subscriber({})->create_datareader(topic, readerQos);

  Service service(participant, settings);
  const auto gidOf = [](const rtps::GUID_t& guid) {
    Gid gid;
    std::copy_n(guid.entityId.value, 4, std::copy_n(guid.guidPrefix.value, 12, gid.data().begin()));
    return gid;
  };
  Graph own;
  own.gid(gidOf(participant->guid()));
  auto& node = own.nodes().emplace_back();
  node.node_namespace("/");
  node.node_name("peer");
  node.readers({gidOf(service.reader->guid())});
  node.writers({gidOf(service.writer->guid())});
  require(writer->write(&own, HANDLE_NIL) == RETCODE_OK, "Announcing the node");

  spin(settings, service, [&] {
    takeEach<Graph>(reader, [&](const Graph& graph, const SampleInfo&) {
      if (graph == own) return;
      if (graph.nodes().empty()) report("nodeless");
      for (const auto& node : graph.nodes()) {
        reportNode(textOf(graph.gid()), node.node_namespace().to_string(), node.node_name().to_string(),
                   listOf(node.readers()), listOf(node.writers()));
      }
    });
  });
}

int main(int, char** arguments) {
  const Settings settings(arguments);
  DomainParticipantQos qos;
  if (settings.convention != "rpc") qos.user_data().data_vec({ENCLAVE.begin(), ENCLAVE.end()});
  auto* factory = DomainParticipantFactory::get_instance();
  auto* participant = factory->create_participant(0, qos);
  require(participant, "Creating the participant");
  if (settings.convention == "rpc") {
    Service service(participant, settings);
    spin(settings, service, [] {});
  } else if (settings.isJazzy()) {
    run<wire::JazzyGraphPubSubType, wire::JazzyGid>(participant, settings);
  } else {
    run<wire::HumbleGraphPubSubType, wire::HumbleGid>(participant, settings);
  }
  participant->delete_contained_entities();
  factory->delete_participant(participant);
}
