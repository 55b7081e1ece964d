# test_clusters.py needs root and prterun, so .ci/run starts it.
weft_scene_test(one_host node)
