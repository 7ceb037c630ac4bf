// A ROS 2 node as rmw_cyclonedds makes it. node.hpp says how it is driven.
#include <dds/dds.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <set>

#include "node.hpp"
#include "wire.h"

using Qos = std::unique_ptr<dds_qos_t, decltype(&dds_delete_qos)>;

static Qos reliableQos(const std::string& userData) {
  Qos qos(dds_create_qos(), dds_delete_qos);
  dds_qset_reliability(qos.get(), DDS_RELIABILITY_RELIABLE, DDS_INFINITY);
  dds_qset_writer_data_lifecycle(qos.get(), false);
  dds_qset_userdata(qos.get(), userData.data(), userData.size());
  return qos;
}

static dds_entity_t createTopic(dds_entity_t participant, const Channel& channel, const dds_topic_descriptor_t& layout) {
  // ROS 2 announces no type information.
  const dds_topic_descriptor_t type{layout.m_size,  layout.m_align,       layout.m_flagset & ~DDS_TOPIC_XTYPES_METADATA,
                                    layout.m_nkeys, channel.type.c_str(), layout.m_keys,
                                    layout.m_nops,  layout.m_ops,         ""};
  const auto topic = dds_create_topic(participant, &type, channel.topic.c_str(), nullptr, nullptr);
  require(topic > 0, "Creating " + channel.topic);
  return topic;
}

template <typename Sample, typename Handle>
void takeEach(dds_entity_t reader, Handle handle) {
  dds_sample_info_t info;
  for (void* loan = nullptr; dds_take(reader, &loan, &info, 1, 1) > 0; loan = nullptr) {
    if (info.valid_data) handle(*static_cast<Sample*>(loan), info);
    dds_return_loan(reader, &loan, 1);
  }
}

static dds_guid_t guidOf(dds_entity_t entity) {
  dds_guid_t guid;
  require(dds_get_guid(entity, &guid) == DDS_RETCODE_OK, "Getting a GUID");
  return guid;
}

/** Frees the endpoint, and gives the value of `key` in its user_data. It is empty if there is none. */
static std::string takeValue(dds_builtintopic_endpoint_t* endpoint, const std::string& key) {
  if (!endpoint) return "";
  void* bytes = nullptr;
  size_t size = 0;
  dds_qget_userdata(endpoint->qos, &bytes, &size);
  std::istringstream pairs(std::string(static_cast<char*>(bytes), static_cast<char*>(bytes) + size));
  dds_free(bytes);
  dds_builtintopic_free_endpoint(endpoint);
  for (std::string name, value; std::getline(pairs, name, '=') && std::getline(pairs, value, ';');) {
    if (name == key) return value;
  }
  return "";
}

class Service {
 public:
  dds_entity_t reader, writer;

  Service(dds_entity_t participant, const Settings& settings) {
    const auto requests = createTopic(participant, REQUESTS, wire_RequestWithHeader_desc);
    const auto replies = createTopic(participant, REPLIES, wire_ResponseWithHeader_desc);
    const auto id = (settings.isServer ? "serviceid=" : "clientid=") + hex(guidOf(participant).v, GUID_SIZE, ".") + ";";
    const auto qosOf = [&](const Channel& channel) {
      auto qos = reliableQos(id + settings.typeHash(channel));
      dds_qset_history(qos.get(), DDS_HISTORY_KEEP_LAST, SERVICE_DEPTH);
      return qos;
    };
    const auto requestQos = qosOf(REQUESTS), replyQos = qosOf(REPLIES);
    if (settings.isServer) {
      writer = dds_create_writer(participant, replies, replyQos.get(), nullptr);
      reader = dds_create_reader(participant, requests, requestQos.get(), nullptr);
    } else {
      writer = dds_create_writer(participant, requests, requestQos.get(), nullptr);
      reader = dds_create_reader(participant, replies, replyQos.get(), nullptr);
    }
    require(reader > 0 && dds_get_instance_handle(writer, &client) == DDS_RETCODE_OK, "Creating the endpoints");
  }

  /** Both endpoints of one server must be matched. Servers that have no id count as one. */
  bool isAvailable() const {
    auto readers = matchedReaders("serviceid");
    const auto writers = matchedWriters("serviceid");
    if (readers.empty() || writers.empty()) return false;
    readers.erase("");
    return readers.empty() || std::any_of(readers.begin(), readers.end(), [&](auto& id) { return writers.count(id); });
  }

  void call(int64_t a, int64_t b) {
    const wire_RequestWithHeader request{{client, ++calls}, a, b};
    require(dds_write(writer, &request) == DDS_RETCODE_OK, "Sending a request");
  }

  void takeReplies() {
    takeEach<wire_ResponseWithHeader>(reader, [&](const auto& reply, const auto&) {
      if (reply.header.client != client) return report("foreign");
      report("reply", field("call", reply.header.sequence_number) + field("sum", reply.sum));
    });
  }

  void takeRequests() {
    takeEach<wire_RequestWithHeader>(reader, [&](const auto& request, const auto& info) {
      const auto id = takeValue(dds_get_matched_publication_data(reader, info.publication_handle), "clientid");
      const auto isMatched = [&] { return id.empty() || matchedReaders("clientid").count(id); };
      if (!waitFor(READER_WAIT, isMatched)) return report("unanswered");
      const wire_ResponseWithHeader reply{request.header, request.a + request.b};
      require(dds_write(writer, &reply) == DDS_RETCODE_OK, "Sending a reply");
      report("request", field("a", request.a) + field("b", request.b));
    });
  }

 private:
  dds_instance_handle_t client;
  int64_t calls = 0;

  template <typename List, typename Describe>
  static std::set<std::string> matchedValues(dds_entity_t entity, List list, Describe describe, const std::string& key) {
    dds_instance_handle_t handles[32];
    const int count = list(entity, handles, std::size(handles));
    require(count <= int{std::size(handles)}, "Listing the matched endpoints");
    std::set<std::string> values;
    for (int index = 0; index < count; index++) values.insert(takeValue(describe(entity, handles[index]), key));
    return values;
  }

  std::set<std::string> matchedReaders(const std::string& key) const {
    return matchedValues(writer, dds_get_matched_subscriptions, dds_get_matched_subscription_data, key);
  }

  std::set<std::string> matchedWriters(const std::string& key) const {
    return matchedValues(reader, dds_get_matched_publications, dds_get_matched_publication_data, key);
  }
};

template <typename Gids>
std::string listOf(const Gids& gids) {
  std::string text;
  for (uint32_t index = 0; index < gids._length; index++) text += hex(gids._buffer[index].data, sizeof *gids._buffer) + " ";
  return text;
}

/** Announces the node, and runs it. */
template <typename Graph, typename Node, typename Gid>
void run(dds_entity_t participant, const Settings& settings, const dds_topic_descriptor_t& layout) {
  const auto topic = createTopic(participant, GRAPH, layout);
  const auto qos = reliableQos(settings.typeHash(GRAPH));
  dds_qset_durability(qos.get(), DDS_DURABILITY_TRANSIENT_LOCAL);
  const auto writer = dds_create_writer(participant, topic, qos.get(), nullptr);
  dds_qset_history(qos.get(), DDS_HISTORY_KEEP_ALL, 0);
  dds_qset_ignorelocal(qos.get(), DDS_IGNORELOCAL_PARTICIPANT);
  const auto reader = dds_create_reader(participant, topic, qos.get(), nullptr);

  Service service(participant, settings);
  const auto gidOf = [](dds_entity_t entity) {
    Gid gid{};
    std::memcpy(gid.data, guidOf(entity).v, GUID_SIZE);
    return gid;
  };
  Gid readerGid = gidOf(service.reader), writerGid = gidOf(service.writer);
  Node node{"/", "peer", {1, 1, &readerGid}, {1, 1, &writerGid}};
  const Graph own{gidOf(participant), {1, 1, &node}};
  require(dds_write(writer, &own) == DDS_RETCODE_OK, "Announcing the node");

  spin(settings, service, [&] {
    takeEach<Graph>(reader, [](const Graph& graph, const auto&) {
      if (graph.nodes._length == 0) report("nodeless");
      std::for_each_n(graph.nodes._buffer, graph.nodes._length, [&](const Node& node) {
        reportNode(hex(graph.gid.data, sizeof(Gid)), node.node_namespace, node.node_name, listOf(node.readers),
                   listOf(node.writers));
      });
    });
  });
}

int main(int, char** arguments) {
  const Settings settings(arguments);
  const Qos qos(dds_create_qos(), dds_delete_qos);
  dds_qset_userdata(qos.get(), ENCLAVE.data(), ENCLAVE.size());
  const auto participant = dds_create_participant(0, qos.get(), nullptr);
  require(participant > 0, "Creating the participant");
  if (settings.isJazzy()) run<wire_JazzyGraph, wire_JazzyNode, wire_JazzyGid>(participant, settings, wire_JazzyGraph_desc);
  else run<wire_HumbleGraph, wire_HumbleNode, wire_HumbleGid>(participant, settings, wire_HumbleGraph_desc);
  dds_delete(participant);
}
