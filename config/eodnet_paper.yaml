# EODNet with every part that its paper has: pickcell train DATA --from imagenet --recipe config/eodnet_paper.yaml
width: 64
fine_width: 64
without: []
