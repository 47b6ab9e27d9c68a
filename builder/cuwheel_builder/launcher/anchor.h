// nvcc names a unit's internal symbols after its first external definition. If there is none, as in a file
// of template instantiations, it takes the process id, the folder and the file's time, and before CUDA 13
// no flag stops that. So each unit gets this definition, under a name of its own.
#ifdef __CUDACC__
#ifdef __GNUC__
__attribute__((visibility("hidden")))
#endif
char CUWHEEL_ANCHOR = 0;
#endif
