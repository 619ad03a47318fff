// The source of base.json and candidate.json. -DCANDIDATE makes two changes: counting moves from a
// hash table to an ordered map (slower), and joining reserves its buffer (faster).
//
//   g++ -O2 wordcount.cc -lbenchmark -lpthread -o wordcount   # and again with -DCANDIDATE
//   ./wordcount --benchmark_repetitions=10 --benchmark_min_time=0.1s
//       --benchmark_enable_random_interleaving --benchmark_out=base.json

#include <benchmark/benchmark.h>

#include <map>
#include <random>
#include <string>
#include <unordered_map>
#include <vector>

static std::vector<std::string> Words(int count) {
  std::mt19937 random(1);
  std::vector<std::string> words(count);
  for (auto& word : words) word = "word" + std::to_string(random() % 2000);
  return words;
}

static void BM_Count(benchmark::State& state) {
  const auto words = Words(state.range(0));
  for (auto _ : state) {
#ifdef CANDIDATE
    std::map<std::string, int> counts;
#else
    std::unordered_map<std::string, int> counts;
#endif
    for (const auto& word : words) ++counts[word];
    benchmark::DoNotOptimize(counts);
  }
}
BENCHMARK(BM_Count)->Arg(20000)->Unit(benchmark::kMicrosecond);

static void BM_Join(benchmark::State& state) {
  const auto words = Words(state.range(0));
  for (auto _ : state) {
    std::string text;
#ifdef CANDIDATE
    text.reserve(words.size() * 9);
    for (const auto& word : words) text.append(word).push_back(' ');
#else
    for (const auto& word : words) text += word + " ";
#endif
    benchmark::DoNotOptimize(text);
  }
}
BENCHMARK(BM_Join)->Arg(20000)->Unit(benchmark::kMicrosecond);

static void BM_Checksum(benchmark::State& state) {
  const std::string text(state.range(0), 'x');
  for (auto _ : state) {
    uint64_t sum = 0;
    for (unsigned char byte : text) sum = (sum ^ byte) * 1099511628211u;
    benchmark::DoNotOptimize(sum);
  }
  state.SetBytesProcessed(state.iterations() * text.size());
}
BENCHMARK(BM_Checksum)->Arg(65536)->Unit(benchmark::kMicrosecond);

BENCHMARK_MAIN();
