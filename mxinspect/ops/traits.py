"""What operators do with values, beyond what their ports say. Test one with `ops.has(node, ops.MOVES)`."""

# What happens to the values.
MOVES = "moves"  # each output value is one of the input values (or zero), so nothing is rounded
PASSES_ON = "passes_on"  # a weight is still a weight on the other side, and an input still an input
CASTS = "casts"  # its one output is its one input, in the dtype that an attribute names
ALIGNS_DTYPES = "aligns_dtypes"  # output i is input i, in the dtype that all the inputs then share
RESCALES = "rescales"  # it takes values into, out of or between quantized ranges
AMP = "amp"  # automatic mixed precision inserted it
COMPARES = "compares"
RANKS = "ranks"  # it orders or picks by value, so rounding can flip a near tie and change the result
STEPS = "steps"  # its output jumps at a threshold, so rounding the input can change it by a whole step
RANDOM = "random"  # it gives other values on each run
SQUASHES = "squashes"  # however large or small the input, the output is of an ordinary size
LOGARITHM = "logarithm"
NEVER_NEGATIVE = "never_negative"  # MXNet's quantizer treats its output as unsigned
MERGES = "merges"  # each input reaches the output at its own scale
JOINS_BRANCHES = "joins_branches"  # it ends a residual or an Inception block
SQUARES_INSIDE = "squares_inside"  # the kernel holds the square of its input
SCORES_CLASSES = "scores_classes"  # a classifier may end in it
READS_SHAPE = "reads_shape"  # of its last input it reads the shape alone
FILLS = "fills"  # it makes a tensor of one value, in the shape that its `shape` attribute gives
COUNTS = "counts"  # it makes a range of numbers

# Layers.
MULTIPLIES_MATRICES = "multiplies_matrices"
CONVOLUTION = "convolution"
DECONVOLUTION = "deconvolution"
DENSE = "dense"
POOLING = "pooling"
RECURRENT = "recurrent"
EMBEDDING = "embedding"
BATCH_NORM = "batch_norm"
LOSS = "loss"

# Nodes with subgraphs.
CONTROL_FLOW = "control_flow"
BRANCHES = "branches"  # its first subgraph chooses one of the other two
LOOPS_WHILE = "loops_while"  # its first subgraph says whether to run the second again
SCANS = "scans"  # it runs its subgraph on each row of the data
FUSED = "fused"  # oneDNN runs several layers as one
ENDS_IN_RELU = "ends_in_relu"  # it is its plain operator and a ReLU, and carries no subgraph to say so

# What it takes to run it.
QUANTIZED = "quantized"
CALLBACK = "callback"  # its code is in Python, and not in the checkpoint
CUSTOM = "custom"  # a callback that a program can register again, under the name in `op_type`
HOLDS_ADDRESS = "holds_address"  # a callback that points into the process that saved the graph
NUMPY_MODE = "numpy_mode"
NEEDS_SPARSE = "needs_sparse"  # it has no kernel for dense arrays
CUDA_BUILD = "cuda_build"  # a build of MXNet for CPUs does not know its name
CHANNELS_LAST = "channels_last"  # a layout that only cuDNN has kernels for
NO_CPU_FLOAT16 = "no_cpu_float16"  # a GPU has the kernel, so a cast narrows it, and a CPU emulates it
SKIPS_REGIONS = "skips_regions"  # for a region of image -1, its CPU kernel writes no output
NAMES_BFLOAT16 = "names_bfloat16"  # many operators do not even load with that in their dtype attribute

# How MXNet upgrades an old graph.
UNNAMED_INPUTS = "unnamed_inputs"  # MXNet has no names for its inputs, and so adds none that is missing
AXIS_WAS_ALL = "axis_was_all"  # before 0.9.5, its axis of -1 meant every axis
