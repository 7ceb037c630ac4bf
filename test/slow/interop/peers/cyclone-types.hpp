// How each type is built from a seed and checked against one, in the C binding of Cyclone DDS.
#pragma once
#include <dds/dds.h>

#include <cstring>

#include "extensible.h"
#include "peer.hpp"
#include "ros.h"
#include "types.h"

template <typename Sequence, typename Item>
void fill(Sequence& sequence, const std::vector<Item>& items) {
  sequence._buffer = static_cast<Item*>(dds_alloc(items.size() * sizeof(Item)));
  sequence._length = sequence._maximum = items.size();
  sequence._release = true;
  std::copy(items.begin(), items.end(), sequence._buffer);
}

template <typename Sequence, typename Item>
bool holds(const Sequence& sequence, const std::vector<Item>& items) {
  return std::equal(items.begin(), items.end(), sequence._buffer, sequence._buffer + sequence._length);
}

template <typename Sample>
void fillWords(Sample& sample, const Seed& seed) {
  std::vector<char*> words;
  for (const auto& word : seed.words()) words.push_back(dds_string_dup(word.c_str()));
  fill(sample.words, words);
}

template <typename Sample>
void build(Sample& sample, const Seed& seed) {
  sample.name = dds_string_dup(seed.key.c_str());
  sample.value = seed.value;
  if constexpr (std::is_same_v<Sample, interop_Keyed>) {
    fill(sample.payload, seed.payload());
  } else if constexpr (std::is_same_v<Sample, interop_Rich>) {
    fillWords(sample, seed);
    sample.big = seed.big();
    sample.choice._d = seed.value % 3;
    if (sample.choice._d == 0) sample.choice._u.real = seed.half();
    if (sample.choice._d == 1) sample.choice._u.text = dds_string_dup(seed.key.c_str());
    if (sample.choice._d == 2) fill(sample.choice._u.shorts, seed.shorts());
  } else {
    fillWords(sample, seed);
    sample.half = seed.half();
  }
}

template <typename Sample>
void check(const Sample& sample) {
  Seed seed{sample.name, sample.value};
  if constexpr (std::is_same_v<Sample, interop_Keyed>) {
    seed.size = sample.payload._length;
    reportSample(seed, holds(sample.payload, seed.payload()));
  } else if constexpr (std::is_same_v<Sample, interop_Rich>) {
    const auto& [kind, branch] = sample.choice;
    const bool isChosen = kind == 0   ? branch.real == seed.half()
                          : kind == 1 ? branch.text == seed.key
                                      : holds(branch.shorts, seed.shorts());
    reportSample(seed, kind == seed.value % 3 && isChosen && holds(sample.words, seed.words()) && sample.big == seed.big());
  } else {
    reportSample(seed, holds(sample.words, seed.words()) && sample.half == seed.half());
  }
}

template <typename Sample>
std::string keyOf(const Sample& sample) {
  return sample.name;
}

using RosString = std_msgs_msg_dds__String_;
inline void build(RosString& sample, const Seed& seed) { sample.data = dds_string_dup(seed.key.c_str()); }
inline void check(const RosString& sample) { reportSample({sample.data}, true); }
inline std::string keyOf(const RosString&) { return ""; }
