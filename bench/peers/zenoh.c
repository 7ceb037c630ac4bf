// zenoh ROLE SIZE PORT WARM_UP_MS DURATION_MS: Zenoh over TCP on the loopback interface, with the roles and the output of
// the Node peers. Each sample is raw bytes that start with its number, and is copied once as it is published.
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <zenoh.h>

#define MAX_ROUND_TRIPS 4000000

static z_owned_session_t session;
static z_owned_publisher_t publisher;
static uint8_t *bytes;
static size_t size;
static atomic_ulong received, lost;
static atomic_bool is_measuring;
static double sent_at, round_trips[MAX_ROUND_TRIPS];
static atomic_size_t round_trip_count;

static void check(z_result_t result, const char *what) {
  if (result >= 0) return;
  fprintf(stderr, "Zenoh could not %s: error %d\n", what, result);
  exit(1);
}

static double microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

static void open_session(bool listens, const char *port) {
  char endpoints[64];
  snprintf(endpoints, sizeof endpoints, "[\"tcp/127.0.0.1:%s\"]", port);
  z_owned_config_t config;
  z_config_default(&config);
  check(zc_config_insert_json5(z_loan_mut(config), "scouting/multicast/enabled", "false"), "turn scouting off");
  check(zc_config_insert_json5(z_loan_mut(config), "listen/endpoints", listens ? endpoints : "[]"), "listen");
  check(zc_config_insert_json5(z_loan_mut(config), "connect/endpoints", listens ? "[]" : endpoints), "connect");
  check(z_open(&session, z_move(config), NULL), "open a session");
}

/** An express publisher does not wait to fill a batch. */
static void declare_publisher(const char *name, bool is_express) {
  z_view_keyexpr_t key;
  z_view_keyexpr_from_str(&key, name);
  z_publisher_options_t options;
  z_publisher_options_default(&options);
  options.congestion_control = Z_CONGESTION_CONTROL_BLOCK;
  options.is_express = is_express;
  check(z_declare_publisher(z_loan(session), &publisher, z_loan(key), &options), "declare a publisher");
}

static void subscribe(const char *name, void (*on_sample)(z_loaned_sample_t *, void *)) {
  z_view_keyexpr_t key;
  z_view_keyexpr_from_str(&key, name);
  z_owned_closure_sample_t closure;
  z_closure(&closure, on_sample, NULL, NULL);
  check(z_declare_background_subscriber(z_loan(session), z_loan(key), z_move(closure), NULL), "subscribe");
}

static void publish(uint32_t number) {
  z_owned_bytes_t payload;
  memcpy(bytes, &number, sizeof number);
  z_bytes_copy_from_buf(&payload, bytes, size);
  check(z_publisher_put(z_loan(publisher), z_move(payload), NULL), "publish");
}

static void on_data(z_loaned_sample_t *sample, void *context) {
  static uint32_t expected;
  uint32_t number;
  z_bytes_reader_t reader = z_bytes_get_reader(z_sample_payload(sample));
  z_bytes_reader_read(&reader, (uint8_t *)&number, sizeof number);
  if (received++ > 0 && number != expected) lost++;
  expected = number + 1;
}

static void on_ping(z_loaned_sample_t *sample, void *context) { publish(0); }

static void on_pong(z_loaned_sample_t *sample, void *context) {
  received++;
  if (is_measuring && round_trip_count < MAX_ROUND_TRIPS) {
    round_trips[round_trip_count] = microseconds() - sent_at;
    round_trip_count++;
  }
  sent_at = microseconds();
  publish(0);
}

static void report_rate(long warm_up, long duration) {
  while (received == 0) usleep(1000);
  usleep(warm_up);
  const double start = microseconds(), before = received;
  usleep(duration);
  printf("{\"rate\":%f,\"lost\":%lu}\n", 1e6 * (received - before) / (microseconds() - start), lost);
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void report_round_trips(long warm_up, long duration) {
  // A ping that is sent before the other side is known goes nowhere.
  while (received == 0) {
    publish(0);
    usleep(500000);
  }
  usleep(warm_up);
  is_measuring = true;
  usleep(duration);
  is_measuring = false;
  const size_t count = round_trip_count;
  qsort(round_trips, count, sizeof *round_trips, ascending);
  printf("{\"median\":%f,\"p99\":%f}\n", round_trips[count / 2], round_trips[count * 99 / 100]);
}

int main(int argc, char **argv) {
  if (argc != 6) return 2;
  const char *role = argv[1];
  const bool is_sub = !strcmp(role, "sub"), is_pub = !strcmp(role, "pub"), is_pong = !strcmp(role, "pong");
  const long warm_up = 1000 * atol(argv[4]), duration = 1000 * atol(argv[5]);
  size = atol(argv[2]);
  bytes = calloc(size, 1);
  setlinebuf(stdout);

  open_session(is_sub || is_pong, argv[3]);
  if (!is_sub) declare_publisher(is_pub ? "data" : is_pong ? "pong" : "ping", !is_pub);
  if (is_sub) subscribe("data", on_data);
  else if (!is_pub) subscribe(is_pong ? "ping" : "pong", is_pong ? on_ping : on_pong);
  puts("ready");

  if (is_pub) for (uint32_t number = 0;; number++) publish(number);
  else if (is_pong) pause();
  else if (is_sub) report_rate(warm_up, duration);
  else report_round_trips(warm_up, duration);
  _exit(0);
}
