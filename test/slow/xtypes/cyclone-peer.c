// Compiled with the output of idlc, and TYPES as a list of its descriptors. Each type has a topic of its own name.
//   write   a writer of each type, and one sample: all zero but for a leading `long id` of 42 in a type called T
//   read    a reader of each type
//   find    a reader for every writer that appears, with the type that it gets from the network
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "dds/dds.h"
#include "types.h"

static const dds_topic_descriptor_t *types[] = {TYPES};
static dds_entity_t participant;
static dds_qos_t *qos;

static void on_data(dds_entity_t reader, void *topic) {
  void *sample = NULL;
  dds_sample_info_t info;
  while (dds_take(reader, &sample, &info, 1, 1) > 0) {
    int id = strcmp(topic, "T") == 0 ? *(int32_t *)sample : 0;
    if (info.valid_data) printf("{\"event\":\"sample\",\"topic\":\"%s\",\"id\":%d}\n", (char *)topic, id);
    dds_return_loan(reader, &sample, 1);
    sample = NULL;
  }
}

static void on_inconsistent(dds_entity_t topic, const dds_inconsistent_topic_status_t status, void *unused) {
  puts("{\"event\":\"refused\"}");
}

static void on_requested(dds_entity_t reader, const dds_requested_incompatible_qos_status_t status, void *unused) {
  puts("{\"event\":\"refused\"}");
}

static void on_offered(dds_entity_t writer, const dds_offered_incompatible_qos_status_t status, void *unused) {
  puts("{\"event\":\"refused\"}");
}

static void create(const dds_topic_descriptor_t *type, bool writes) {
  char *name = strdup(type->m_typename);
  for (char *colon; (colon = strchr(name, ':'));) *colon = '_';
  dds_listener_t *listener = dds_create_listener(name);
  dds_lset_inconsistent_topic(listener, on_inconsistent);
  dds_lset_requested_incompatible_qos(listener, on_requested);
  dds_lset_offered_incompatible_qos(listener, on_offered);
  dds_lset_data_available(listener, on_data);
  dds_entity_t topic = dds_create_topic(participant, type, name, NULL, listener);
  if (!writes) {
    dds_create_reader(participant, topic, qos, listener);
    return;
  }
  int32_t *sample = calloc(1, type->m_size);
  if (strcmp(name, "T") == 0) *sample = 42;
  dds_write(dds_create_writer(participant, topic, qos, listener), sample);
}

static void find_types(void) {
  dds_entity_t publications = dds_create_reader(participant, DDS_BUILTIN_TOPIC_DCPSPUBLICATION, NULL, NULL);
  for (int round = 0; round < 6000; round++) {
    void *sample = NULL;
    dds_sample_info_t info;
    const dds_typeinfo_t *announced = NULL;
    dds_topic_descriptor_t *type;
    if (dds_take(publications, &sample, &info, 1, 1) <= 0) dds_sleepfor(DDS_MSECS(10));
    else if (info.valid_data) dds_builtintopic_get_endpoint_type_info(sample, &announced);
    if (announced && dds_create_topic_descriptor(DDS_FIND_SCOPE_GLOBAL, participant, announced, DDS_SECS(5), &type) == 0)
      create(type, false);
  }
}

int main(int argc, char **argv) {
  setlinebuf(stdout);
  participant = dds_create_participant(40, NULL, NULL);
  qos = dds_create_qos();
  dds_qset_reliability(qos, DDS_RELIABILITY_RELIABLE, DDS_SECS(1));
  dds_qset_durability(qos, DDS_DURABILITY_TRANSIENT_LOCAL);
  if (strcmp(argv[1], "find") == 0) find_types();
  else for (size_t index = 0; index < sizeof types / sizeof *types; index++) create(types[index], argv[1][0] == 'w');
  sleep(60);
}
