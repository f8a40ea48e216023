"""The attributes that cannot change an operator's result at inference, so that no back end need read them."""

_COMPARING = "maximum minimum hypot equal not_equal greater greater_equal lesser lesser_equal"
_LOGICAL = "logical_and logical_or logical_xor"
_ARITHMETIC = "plus minus rminus mul div rdiv mod rmod power rpower"
_NUMPY_ARITHMETIC = "add subtract rsubtract multiply true_divide rtrue_divide mod rmod power rpower"
_WITH_A_SCALAR = " ".join(
    [
        *(f"_{stem}_scalar" for stem in f"{_COMPARING} {_LOGICAL} {_ARITHMETIC}".split()),
        *(f"_npi_{stem}_scalar" for stem in _NUMPY_ARITHMETIC.split()),
    ]
)

# Operators, and then attributes that each of them has.
_ROWS = (
    # These choose or tune a kernel, a device or a storage type.
    ("Dropout Pooling BilinearSampler SpatialTransformer", "cudnn_off"),
    ("Convolution Convolution_v1 Deconvolution", "workspace cudnn_tune cudnn_off"),
    ("_contrib_DeformableConvolution UpSampling", "workspace"),
    ("_contrib_ModulatedDeformableConvolution", "workspace im2col_step"),
    ("BatchNorm", "cudnn_off min_calib_range max_calib_range"),
    ("_contrib_SyncBatchNorm", "ndev key"),
    ("_full _zeros _ones _arange _contrib_arange_like _linspace _eye", "ctx"),
    ("_npi_zeros _npi_ones _npi_full_like _npi_arange _npi_eye", "ctx"),
    ("dot batch_dot", "forward_stype"),
    ("cast_storage", "stype"),
    ("_npi_einsum", "optimize"),
    ("_npi_nan_to_num", "copy"),
    # These say only what the inputs, the subgraphs or the promotion of dtypes say too.
    ("Convolution Convolution_v1 Deconvolution", "num_filter no_bias"),
    ("_contrib_DeformableConvolution _contrib_ModulatedDeformableConvolution UpSampling", "num_filter"),
    ("FullyConnected", "num_hidden no_bias"),
    ("Embedding", "dtype output_dim"),
    ("add_n Concat _rnn_param_concat stack Crop UpSampling", "num_args"),
    ("_npi_concatenate _npi_stack _npi_vstack _npi_hstack _npi_dstack _npi_einsum", "num_args"),
    ("_foreach", "num_args num_outputs remain_locs"),
    ("_while_loop", "num_args num_outputs cond_input_locs func_input_locs"),
    ("_cond", "num_args num_outputs cond_input_locs then_input_locs else_input_locs"),
    ("amp_cast", "dtype"),
    ("amp_multicast", "num_outputs cast_narrow"),
    (f"smooth_l1 {_WITH_A_SCALAR}", "is_int"),
    # These matter only to gradients.
    ("SoftmaxOutput", "grad_scale ignore_label use_ignore normalization out_grad smooth_alpha"),
    ("LinearRegressionOutput MAERegressionOutput LogisticRegressionOutput", "grad_scale"),
    ("SVMOutput", "margin regularization_coefficient use_linear"),
    ("MakeLoss", "grad_scale valid_thresh normalization"),
    ("Embedding", "sparse_grad"),
    ("IdentityAttachKLSparseReg", "sparseness_target penalty momentum"),
    # These belong to a mode that the back ends refuse.
    ("RNN", "lstm_state_clip_nan"),
    ("_npi_pad", "reflect_type"),
    # MXNet reads none of these. It takes class 0 for the background, whatever `background_id` says.
    ("_npi_hstack _npi_dstack", "dim"),
    ("_contrib_MultiBoxDetection", "background_id"),
)

IGNORED_ATTRIBUTES: dict[str, list[str]] = {}
for _operators, _attributes in _ROWS:
    for _operator in _operators.split():
        IGNORED_ATTRIBUTES.setdefault(_operator, []).extend(_attributes.split())
