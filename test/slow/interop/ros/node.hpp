// What the two imitations of a ROS 2 node share. Each is the node /peer, with a server or a client of /add.
//   program server|client humble|jazzy|rpc
// With "rpc", which only Fast DDS takes, it follows DDS-RPC's enhanced mapping instead, and stays out of the graph.
// A client takes two numbers on each line of its input, and sends them as soon as the service is available.
// The events are:
//   request {a, b}     a server has answered this request
//   unanswered         a server gave up, because it had not matched the client's reader in time
//   reply {call, sum}  a client got a reply to its request of that number, counted from 1
//   foreign            a client got a reply that is not its own
//   node {...}         another participant has announced this node in the graph
//   nodeless           a graph message has no nodes, as one of Humble seems to have when read as Jazzy's
#pragma once
#include <atomic>
#include <chrono>
#include <iomanip>
#include <sstream>
#include <thread>

#include "report.hpp"

using namespace std::chrono_literals;

/** How long the server of either middleware waits for a client's reader before it drops the reply. */
constexpr auto READER_WAIT = 100ms;
constexpr int SERVICE_DEPTH = 10;
constexpr size_t GUID_SIZE = 16;
/** The user_data of a participant. */
const std::string ENCLAVE = "enclave=/;";

struct Channel {
  std::string topic, type, hash;
};

const Channel GRAPH{"ros_discovery_info", "rmw_dds_common::msg::dds_::ParticipantEntitiesInfo_",
                    "91a0593bacdcc50ea9bdcf849a938b128412cc1ea821245c663bcd26f83c295e"};
const Channel REQUESTS{"rq/addRequest", "example_interfaces::srv::dds_::AddTwoInts_Request_",
                       "000c5fd92d6b2e1a05949348f584d6d652adea1e92d691792011ac2273508302"};
const Channel REPLIES{"rr/addReply", "example_interfaces::srv::dds_::AddTwoInts_Response_",
                      "de5c030d4af33cba2749310b249737b631594703f9300495f48bffb2b44dcc2f"};

struct Settings {
  const bool isServer;
  const std::string convention;

  explicit Settings(char** arguments) : isServer(arguments[1] == std::string("server")), convention(arguments[2]) {}
  bool isJazzy() const { return convention == "jazzy"; }
  /** What the release adds to the user_data of an endpoint. */
  std::string typeHash(const Channel& channel) const { return isJazzy() ? "typehash=RIHS01_" + channel.hash + ";" : ""; }
};

inline std::string hex(const uint8_t* bytes, size_t size, const std::string& separator = "") {
  std::ostringstream text;
  for (size_t index = 0; index < size; index++) {
    text << (index ? separator : "") << std::hex << std::setw(2) << std::setfill('0') << int{bytes[index]};
  }
  return text.str();
}

/** `readers` and `writers` are GIDs in hexadecimal, each followed by a space. */
inline void reportNode(const std::string& gid, const std::string& space, const std::string& name,
                       const std::string& readers, const std::string& writers) {
  report("node", field("gid", gid) + field("namespace", space) + field("name", name) + field("readers", readers) +
                     field("writers", writers));
}

template <typename Condition>
bool waitFor(std::chrono::milliseconds limit, Condition condition) {
  for (const auto deadline = std::chrono::steady_clock::now() + limit; !condition(); std::this_thread::sleep_for(1ms)) {
    if (std::chrono::steady_clock::now() > deadline) return false;
  }
  return true;
}

/** Runs until the input ends. Samples are taken on a thread of its own, because a listener must not wait. */
template <typename Service, typename TakeGraph>
void spin(const Settings& settings, Service& service, TakeGraph takeGraph) {
  std::atomic<bool> isRunning{true};
  std::thread executor([&] {
    for (; isRunning; std::this_thread::sleep_for(1ms)) {
      takeGraph();
      settings.isServer ? service.takeRequests() : service.takeReplies();
    }
  });
  for (int64_t a, b; std::cin >> a >> b;) {
    require(waitFor(30s, [&] { return service.isAvailable(); }), "Finding the service");
    service.call(a, b);
  }
  isRunning = false;
  executor.join();
}
