// It includes nothing.
extern "C" double standard(uint32_t count) {
  std::vector<float> values(count, FLT_MAX);
  std::iota(values.begin(), values.end(), 1);
  return std::accumulate(values.begin(), values.end(), 0.0);
}
