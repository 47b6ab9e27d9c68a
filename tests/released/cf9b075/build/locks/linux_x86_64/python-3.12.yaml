# Written by `cuwheel lock`.
format: 1
asks:
- python=3.12
- python_abi * *_cp312
files:
  linux-64/_openmp_mutex-4.5-20_gnu.conda: 1dd3fffd892081df9726d7eb7e0dea6198962ba775bd88842135a4ddb4deb3c9
  linux-64/bzip2-1.0.8-hda65f42_10.conda: 1a0d382c515ebf55f8ee1f38c8b81bc95af5c2acc42ad53b66bc5df932032f96
  linux-64/ld_impl_linux-64-2.46.1-default_hbd61a6d_103.conda: 901649b1edbe841fd4ee7e2d491a05184ed540eb01cdae506872f344babc1d28
  linux-64/libexpat-2.8.5-hd2095e1_0.conda: 6de73033a7c5f712c9c5a54124e4581e025691029835e5bceaf10a333a7e7bc0
  linux-64/libffi-3.7.0-h81df57d_1.conda: c8c7583ef063bc3c430f1d48298e5ad24f796a35c22ed5b14183325825a61106
  linux-64/libgcc-16.2.0-ha9f2e26_7.conda: e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea
  linux-64/libgomp-16.2.0-he0feb66_7.conda: 92a0bb350c7be6a4eedcb4e111c60aefd176018e6b1c009a6e025dbe9bbcd758
  linux-64/liblzma-5.8.3-hb03c661_1.conda: 9787df8c22a59c9a70d3e5a10db9ad663485e75e9ccc3f09bd092cb7b95e0dab
  linux-64/libnsl-2.0.1-hb9d3cd8_1.conda: 927fe72b054277cde6cb82597d0fcf6baf127dcbce2e0a9d8925a68f1265eef5
  linux-64/libpython-3.12.15-ha57cdbe_2_cpython.conda: 37017ac4a784c50f1fc73c7b0eb090c7f29f4541c9014c4b4e10daa275488fdd
  linux-64/libsqlite-3.54.1-h0737f62_100.conda: 107ba2f9134b45a6fdaf8d2485f432e3a643fdfaf711a325d0c9139b580b3523
  linux-64/libuuid-2.42.4-hcfc3c73_0.conda: f34b8d1de9a2bf62476d8608057d9b8a918d97444236dc53a47128f2fae79041
  linux-64/libxcrypt-4.4.38-h280c20c_0.conda: f7e9292dd219a6435bbb1223da9586c3e70d66d169c5a92f08db3f2127df04e9
  linux-64/libzlib-1.3.2-h25fd6f3_3.conda: eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736
  linux-64/ncurses-6.6-hdb14827_1.conda: 5d46557214ed184381dafe835b7c94a474a1c3b307a08a250b1ea4779b44ffb3
  linux-64/openssl-3.6.5-h781a0a9_0.conda: 9c1533f1cf784f0e250919c0c9762d0b0e6bc727a79290ffb7cea1ceca1d038c
  linux-64/python-3.12.15-h5f976f7_2_cpython.conda: f8a38c33f627c68e35d02cc5a11eff25eadb853791ac40bf9cc569315d25bc54
  linux-64/readline-8.3-hd6e31c0_1.conda: 01b3fe073a66e321970d09e04b388708f8cbdca5cdfbfcb7c9eeb470ad10383d
  linux-64/tk-8.6.13-noxft_h1df4ec4_4.conda: a1a241d172c1ccab067ba245206dd048bc3c2d1b84504b53c9468e99adfc16a1
  linux-64/zstd-1.5.7-hb78ec9c_7.conda: 47d682b9f6d6ec9eb1a6e6c3e75ea6273e899e78fb7fc59f81d39745009fbc60
  noarch/ca-certificates-2026.10.18-hbd8a1cb_0.conda: d65aa0c8990f34e1e86e6b505c8a149fea6cfbfcccef087a77c0bcb0b4fbe159
  noarch/python_abi-3.12-9_cp312.conda: ee9c2922e07afc85fc82d5fa82c9ac2c79da3be3283a5e17bf2f2ae38dbd02fb
  noarch/tzdata-2026c-h151e31d_0.conda: b928c30ddcb0e3f544c6eade8352737e6e610e263276b90232db6a578ef899d8
